"""What each chip looks like to a head that never saw it, or its group: a wrong label stands out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.splits import ALWAYS_FIT, stratified_group_split
from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Indices, Logits, Targets, in_blocks
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import RawScores
from seaglint.openset.kernel import KernelHead
from seaglint.progress import track
from seaglint.runtime.cores import blas_within_cores
from seaglint.training.fit import FOLDS


@blas_within_cores()
def held_out_probabilities(
    members: Sequence[NDArray[np.float32]], labels: Indices, groups: Indices, seed: int
) -> Logits:
    """(chips, classes), from each backbone's embeddings (chips, views, dimensions). Needs two groups."""
    targets = Targets.of(np.eye(labels.max() + 1, dtype=bool)[labels])
    fold = stratified_group_split(labels, groups, [1] * FOLDS, seed)
    # A class of one group is held out too: a misspelt label makes just such a class.
    lone = fold == ALWAYS_FIT
    fold[lone] = FOLDS + np.unique(groups[lone], return_inverse=True)[1] % FOLDS
    logits, rows = np.zeros(targets.present.shape, np.float32), np.arange(len(labels))
    parts = [fold == number for number in np.unique(fold)]
    for embeddings in track(members, "Checking labels", len(members)):
        anchors = Anchors.fit(QuantisedEmbeddings.of(embeddings[:, 0]), rows, targets)
        for part, head in zip(parts, KernelHead.fit(anchors, rows, targets, parts)[1:], strict=True):
            logits[part] += np.mean(
                [in_blocks(head, view)[:, :-1] for view in embeddings[part].swapaxes(0, 1)], 0
            )
    raw = RawScores(logits / np.float32(len(members)), {})
    return Fusion.fit({"energy": 1}, raw, targets).probabilities(raw)
