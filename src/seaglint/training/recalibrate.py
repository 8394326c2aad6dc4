"""Set a model's thresholds on the user's own labelled chips, and fit nothing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.class_names import split_labels
from seaglint.errors import SeaglintError
from seaglint.model.model import Model
from seaglint.model.parts import NO_CHIP, Calibration
from seaglint.progress import log
from seaglint.training.augment.plan import Sample
from seaglint.training.columns import ticked, tile_size
from seaglint.training.dataset import ChipDataset, stored_group
from seaglint.training.embeddings import Extraction
from seaglint.training.label_space import LabelSpace
from seaglint.training.train import with_label_cuts


def recalibrate(base: Model, dataset: ChipDataset, false_unknown_rate: float | None, device: str) -> Model:
    """A class with no chip here keeps the chips that set its alert before."""
    tile_size(dataset.examples, base.tile_km)
    label_space = LabelSpace(base.classes, base.background, base.spec.absent)
    dataset = dataset.take(np.flatnonzero(_usable(base, dataset, label_space)))
    samples, spec = [Sample(chip) for chip in range(len(dataset.examples))], base.spec
    embeddings = [
        Extraction.on(dataset, member.backbone, spec.turn_views, device)(samples, spec.views, "Calibrating")
        for member in base.members
    ]
    present = label_space.targets(dataset.labels).present
    calibration = Calibration(np.full(len(samples), NO_CHIP, np.intp), present, base.outputs(embeddings))
    stand_ins = [base.calibration.of_classes(~calibration.has_class)]
    if base.stand_ins:
        stand_ins.append(base.stand_ins.of_classes(~base.calibration.has_class))
    rate = spec.false_unknown_rate if false_unknown_rate is None else false_unknown_rate
    spec = spec.model_copy(
        update={"false_unknown_rate": rate, "recalibrated": True, "skipped": dataset.skipped}
    )
    model = replace(base, spec=spec, calibration=calibration, stand_ins=Calibration.join(stand_ins))
    return with_label_cuts(model, spec.label_cuts)


def _usable(base: Model, dataset: ChipDataset, label_space: LabelSpace) -> NDArray[np.bool_]:
    """The promise needs chips of known classes, drawn without regard to the model."""
    known = {*base.classes, *base.spec.absent}
    if new := {name for label in dataset.labels for name in split_labels(label)} - known:
        raise SeaglintError(
            f'--recalibrate: {base.name} has no class "{min(new)}". Use one of {", ".join(base.classes)}; '
            "label those chips unknown; or leave out --recalibrate to learn the class."
        )
    fitted_groups = set(base.training_index.given_groups) - {None}
    seen = np.array(
        [
            base.seen(digest) or stored_group(e) in fitted_groups
            for digest, e in zip(dataset.digests, dataset.examples, strict=True)
        ]
    )
    reasons = {
        "are training chips, or share a group with one": np.isin(dataset.groups, dataset.groups[seen]),
        "are corrections, picked because a model got them wrong": np.array(
            [ticked(example, "correction") for example in dataset.examples]
        ),
        "only say which class they are not": ~label_space.targets(dataset.labels).named,
    }
    for reason, chips in reasons.items():
        if chips.any():
            log.warning("Left out %d chips that %s.", chips.sum(), reason)
    usable = ~np.any([*reasons.values()], 0)
    if usable.sum() < 2:
        raise SeaglintError(
            "--recalibrate: too few chips are left. Give new chips of the model's own classes."
        )
    return np.asarray(usable)
