"""Add chips and classes to a frozen-backbone model, from its stored embeddings instead of its images."""

import hashlib
from dataclasses import replace

import numpy as np

from seaglint.chips.splits import join_groups
from seaglint.model.model import Model
from seaglint.model.parts import TrainingIndex
from seaglint.model.spec import ChipProfile
from seaglint.openset.arrays import Indices
from seaglint.training.fit import Fitted, cross_fit, folds
from seaglint.training.run import TrainingRun
from seaglint.training.train import assemble

COPIES_PER_CHIP = 2


def extend(base: Model, run: TrainingRun) -> Model:
    """A model of the chips of `base` and of `course`. Where both have a chip, the label in `course` wins."""
    chips, views = range(len(run.dataset.examples)), base.spec.views
    spec = run.spec()
    copies = min(run.recipe.copies, COPIES_PER_CHIP * len(chips))
    run = replace(run, recipe=run.recipe.model_copy(update={"copies": copies}))
    training_index, kept_rows = _merge(base.training_index, run.training_index(chips, views))
    allowed = run.label_space.allowed(training_index.labels)
    fold, fitted = folds(training_index, allowed, run.seed), list[Fitted]()
    for member in base.members:
        old = member.head.anchors.embeddings
        extract = run.extraction(member.backbone)
        new, config = run.rows(extract, chips, views), run.recipe.head_config(extract.blocks)
        embeddings = np.concatenate([old.decode(kept_rows), new])
        # On the old grid, so that old embeddings are not rounded again with each extension.
        quantised = old.encode(embeddings)
        fitted.append(cross_fit(config, embeddings, training_index, allowed, fold, quantised))
    both = f"{base.spec.data_fingerprint} {spec.data_fingerprint}".encode()
    notes = (
        base.spec.notes
        and f"Extended from {base.name}, of which alone the rest is said.\n\n{base.spec.notes}"
    )
    found = [one for one in (base.spec.preparation.found, spec.preparation.found) if one]
    preparation = spec.preparation.model_copy(
        update={"found": ChipProfile.join(found) if len(found) > 1 else None}
    )
    spec = spec.model_copy(
        update={
            "preparation": preparation,
            "data_fingerprint": hashlib.sha256(both).hexdigest()[:16],
            "notes": notes,
        }
    )
    return assemble(spec, [member.backbone for member in base.members], fitted, training_index)


def surviving_labels(old: TrainingIndex, digests: tuple[str, ...]) -> list[str]:
    """The labels of the old chips that `digests` do not replace."""
    replaced = set(digests)
    return [label for label, digest in zip(old.labels, old.digests, strict=True) if digest not in replaced]


def _merge(old: TrainingIndex, new: TrainingIndex) -> tuple[TrainingIndex, Indices]:
    """The training index of both, and the rows of the old embeddings that it keeps."""
    found = [*old.groups.tolist(), *(new.groups + old.groups.max() + 1).tolist()]
    both = TrainingIndex(
        old.names + new.names,
        old.digests + new.digests,
        old.labels + new.labels,
        old.given_groups + new.given_groups,
        join_groups(found, old.given_groups + new.given_groups, old.digests + new.digests),
        np.concatenate([old.corrections, new.corrections]),
        np.concatenate([old.row_chips, new.row_chips + len(old.digests)]),
        np.concatenate([old.row_views, new.row_views]),
        np.concatenate([old.patch_hashes, new.patch_hashes]),
    )
    kept = ~np.isin(old.digests, new.digests)
    return both.where(np.append(kept, [True] * len(new.digests))), np.flatnonzero(kept[old.row_chips])
