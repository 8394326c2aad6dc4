"""Clusters of chips that are as alike as the chips of a known class.

Average linkage on the cosine of standardised embeddings. The model sets the cut, so the number of clusters
is never asked for, and chips of one new kind stay one cluster.
"""

import numpy as np

from seaglint.model.model import Model
from seaglint.openset.arrays import Embeddings, Indices

LOOSE = 0
"""The number of the chips that are in no cluster."""
SMALLEST = 3
SAMPLE = 2000
"""Only so many chips are compared pair by pair. The others join the clusters found among them."""
MAX_ROUNDS = 20
MOST_LIKENESS = 0.5
"""Classes cut from a few shapes are far more uniform than any kind of thing at sea, so no more is asked."""


def class_likeness(model: Model) -> float:
    """The mean cosine between two training chips of one class, for the median class, up to a limit."""
    training_index, levels = model.training_index, []
    for member in model.members:
        anchors = member.head.anchors
        labels = np.array(training_index.row_labels, object)[anchors.rows]
        plain = training_index.row_views[anchors.rows] == 0
        for name in model.classes:
            own = anchors.directions[plain & (labels == name)]
            if (count := len(own)) > 1:
                levels.append((np.square(own.sum(0)).sum() - count) / (count * (count - 1)))
    return min(float(np.median(levels or [1])), MOST_LIKENESS)


def cluster(points: Embeddings, likeness: float, seed: int = 0) -> Indices:
    """A number for each unit-length point: 1 for the largest cluster, and so on, or LOOSE."""
    numbers, rng = np.full(len(points), LOOSE, np.intp), np.random.default_rng(seed)
    # A rare kind that one sample misses is commoner among the chips left over.
    for _ in range(MAX_ROUNDS):
        loose = rng.permutation(np.flatnonzero(numbers == LOOSE))
        sample, rest = np.sort(loose[:SAMPLE]), loose[SAMPLE:]
        found = [sample[members] for members in _linked(points[sample], likeness)]
        first = numbers.max(initial=LOOSE) + 1
        for number, members in enumerate(found, first):
            numbers[members] = number
        if not found or not len(rest):
            break
        centres = np.stack([points[members].mean(0) for members in found])
        for block in np.split(rest, range(SAMPLE, len(rest), SAMPLE)):
            cosines = points[block] @ centres.T
            numbers[block] = np.where(cosines.max(1) >= likeness, first + cosines.argmax(1), LOOSE)
    sizes = np.bincount(numbers, minlength=1)[1:]
    return np.append(LOOSE, np.argsort(np.argsort(-sizes, kind="stable")) + 1)[numbers]


def arrange(points: Embeddings, numbers: Indices) -> Indices:
    """The points by cluster, the loose ones last, each cluster from its centre outwards."""
    centrality = np.zeros(len(points))
    for number in np.unique(numbers):
        own = points[numbers == number]
        centrality[numbers == number] = own @ own.mean(0)
    return np.lexsort((-centrality, numbers, numbers == LOOSE))


def _linked(points: Embeddings, likeness: float) -> list[Indices]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(points) < SMALLEST:
        return []
    distances = squareform(np.maximum(1 - points @ points.T, 0), checks=False)
    branch = fcluster(linkage(distances, "average"), 1 - likeness, "distance")
    return [np.flatnonzero(branch == number) for number in np.flatnonzero(np.bincount(branch) >= SMALLEST)]
