"""What each chip looks like to a head that never saw it, or its group: a wrong label stands out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.splits import ALWAYS_FIT, stratified_group_split
from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Indices, Logits
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import BLOCK_ROWS, RawScores
from seaglint.openset.kernel import KernelHead
from seaglint.progress import track
from seaglint.runtime.cores import blas_within_cores
from seaglint.training.fit import FOLDS


@blas_within_cores()
def held_out_probabilities(
    members: Sequence[NDArray[np.float32]], labels: Indices, groups: Indices, seed: int
) -> Logits:
    """(chips, classes), from each backbone's features (chips, views, dimensions). Needs two groups."""
    allowed = np.eye(labels.max() + 1, dtype=bool)[labels]
    fold = stratified_group_split(labels, groups, [1] * FOLDS, seed)
    # A class of one group is held out too: a misspelt label makes just such a class.
    lone = fold == ALWAYS_FIT
    fold[lone] = FOLDS + np.unique(groups[lone], return_inverse=True)[1] % FOLDS
    logits, numbers = np.zeros(allowed.shape, np.float32), np.unique(fold)
    for features in members:
        bank = QuantisedEmbeddings.of(features[:, 0])
        for number in track(numbers, "Checking labels", len(numbers)):
            rows, asked = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            head = KernelHead.fit(Anchors.fit(bank, rows, allowed[rows]), rows, allowed[rows])
            for block in np.split(asked, range(BLOCK_ROWS, len(asked), BLOCK_ROWS)):
                logits[block] += np.mean([head(view) for view in features[block].swapaxes(0, 1)], 0)
    evidence = RawScores(logits / np.float32(len(members)), {})
    return Fusion.fit({"energy": 1}, evidence, allowed).probabilities(evidence)
