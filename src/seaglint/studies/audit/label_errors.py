"""What each chip looks like to a head that never saw it, or its group: a wrong label stands out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.class_names import join_labels
from seaglint.chips.splits import ALWAYS_FIT, stratified_group_split
from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Embeddings, Indices, Logits, Targets, in_blocks
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import RawScores
from seaglint.openset.kernel import KernelHead
from seaglint.openset.label_cuts import LOWEST_CUT
from seaglint.runtime.cores import blas_within_cores
from seaglint.training.augment.plan import Sample
from seaglint.training.fit import FOLDS
from seaglint.training.run import TrainingRun

WRONG_ODDS = 2
"""A label is likely wrong when another class is this many times as probable."""


@dataclass(frozen=True)
class LabelCheck:
    reasons: tuple[str, ...]
    suggested_label: str
    suspicion: float


def check_labels(run: TrainingRun) -> list[LabelCheck]:
    """One for each chip. A class that is outvoted, but still shown beside the winner, is not wrong."""
    dataset, classes = run.dataset, run.label_space.classes
    chips, targets = range(len(dataset.examples)), run.label_space.targets(dataset.labels)
    fold = _folds(dataset.labels, dataset.groups, run.seed)
    # Members that would start from one set of weights are one network while it is frozen.
    extractions = [run.extraction(one) for one in {one.key: one for one in run.backbones()}.values()]
    views = [one([*map(Sample, chips)], run.recipe.views, "Computing embeddings") for one in extractions]
    logits = np.mean([held_out_logits(own, own[:, 0], targets, fold[:, None]) for own in views], 0)
    probabilities = Fusion.fit({"energy": 1}, raw := RawScores(logits, {}), targets).probabilities(raw)
    best, own = probabilities.argmax(1), (probabilities * targets.present).sum(1)
    outvoted, shown = probabilities.max(1) > WRONG_ODDS * own, np.zeros(len(chips), bool)

    mixtures = [sample for sample in run.samples(chips) if sample.kind == "mixture"]
    if mixtures and outvoted.any():
        mixed = run.label_space.targets([*dataset.labels, *(sample.label for sample in mixtures)])
        folds = fold[np.array([[chip, chip] for chip in chips] + [[s.chip, s.partner] for s in mixtures])]
        logits = np.zeros_like(logits)
        for extract, asked in zip(extractions, views, strict=True):
            rows = np.concatenate(
                [asked[:, 0], extract(mixtures, 1, "Computing embeddings of mixtures")[:, 0]]
            )
            logits += held_out_logits(asked, rows, mixed, folds) / len(views)
        eligible = np.array([name not in run.featureless for name in classes])
        shown = ((logits >= LOWEST_CUT) & targets.present & eligible).any(1) & eligible[best]

    def check(chip: int) -> LabelCheck:
        name, suspicion = classes[best[chip]], max(0.0, 1 - float(own[chip]))
        if outvoted[chip] and shown[chip]:
            both = join_labels([name, *dataset.examples[chip].labels])
            return LabelCheck(("second_class",), both, suspicion / 2)
        suggested = "" if targets.present[chip, best[chip]] else name
        return LabelCheck(("wrong_label",) * bool(outvoted[chip]), suggested, suspicion)

    return [check(chip) for chip in chips]


@blas_within_cores()
def held_out_logits(asked: NDArray[np.float32], rows: Embeddings, targets: Targets, folds: Indices) -> Logits:
    """For each of `asked` (chips, views, dimensions), from a head fitted without the `rows` of its fold.

    The rows start with the chips' own. `folds` has, for each row, the fold of each chip that it is made from.
    """
    logits, numbers = np.zeros((len(asked), targets.present.shape[1]), np.float32), np.unique(folds)
    everything = np.arange(len(rows))
    anchors = Anchors.fit(QuantisedEmbeddings.of(rows), everything, targets)
    heads = KernelHead.fit(anchors, everything, targets, [(folds == number).any(1) for number in numbers])
    for number, head in zip(numbers, heads[1:], strict=True):
        part = folds[: len(asked), 0] == number
        logits[part] = np.mean([in_blocks(head, view)[:, :-1] for view in asked[part].swapaxes(0, 1)], 0)
    return logits


def _folds(labels: Sequence[str], groups: Indices, seed: int) -> Indices:
    strata = np.unique(np.array(labels, object), return_inverse=True)[1]
    fold = stratified_group_split(strata, groups, [1] * FOLDS, seed)
    # A class of one group is held out too: a misspelt label makes just such a class.
    lone = fold == ALWAYS_FIT
    fold[lone] = FOLDS + np.unique(groups[lone], return_inverse=True)[1] % FOLDS
    return fold
