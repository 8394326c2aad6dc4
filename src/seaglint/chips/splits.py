"""Splits that keep each group of chips on one side, and each class on every side."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indices = NDArray[np.intp]
ALWAYS_FIT = -1


def connected_groups(links: ArrayLike, count: int) -> Indices:
    """A number from 0 for each of `count` items, shared by those that the pairs in `links` connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.asarray(links, np.intp).reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def join_groups(*groupings: Sequence[Hashable | None]) -> Indices:
    """A number for each chip, shared by chips that any of the groupings puts together."""
    links = []
    for grouping in groupings:
        first: dict[Hashable, int] = {}
        links += [(i, first.setdefault(key, i)) for i, key in enumerate(grouping) if key is not None]
    return connected_groups(links, len(groupings[0]))


def stratified_group_split(labels: Indices, groups: Indices, shares: Sequence[float], seed: int) -> Indices:
    """The part of each chip. Whole groups are assigned so that each part gets its share of each class.

    A class's first group goes to the largest part, and its first two never to the same one where shares
    are equal. The group of a class that has only one gets ALWAYS_FIT: holding it out would lose the class.
    """
    # Numbered by first appearance, so that renaming a class changes nothing.
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    classes = np.argsort(np.argsort(first))[inverse]
    _, group = np.unique(groups, return_inverse=True)
    counts = np.zeros((group.max() + 1, classes.max() + 1))
    np.add.at(counts, (group, classes), 1)
    sizes, group_counts = counts.sum(0), (counts > 0).sum(0)
    wanted = np.asarray(shares) / sum(shares)

    order = np.random.default_rng(seed).permutation(len(counts))
    rarity = np.where(counts > 0, group_counts, len(counts) + 1).min(1)
    # Groups too large to be evened out later go first. Sorting all by size would fill the small parts
    # with lone chips, and calibration chips would no longer be drawn like the others.
    large = (counts / sizes).max(1) > wanted.min() / 2
    order = order[np.lexsort((-counts.sum(1)[order] * large[order], rarity[order]))]
    given = np.zeros((len(wanted), len(sizes)))
    part = np.full(len(counts), ALWAYS_FIT)
    for index in order[rarity[order] > 1]:
        rarest = np.where(counts[index] > 0, group_counts, len(counts) + 1).argmin()
        have = given[:, rarest]
        # A small group is placed as a lone chip would be, so that its size does not choose its part.
        need = wanted * (have.sum() + (counts[index, rarest] if large[index] else 1)) - have
        part[index] = np.lexsort((given.sum(1) / wanted, -need.round(9)))[0]
        given[part[index]] += counts[index]
    return np.asarray(part[group], np.intp)
