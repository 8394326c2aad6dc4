import tracemalloc

import numpy as np
import pytest

from seaglint.openset.arrays import unit
from seaglint.studies.discover.clustering import cluster


def kinds(sizes):
    """Points whose cosine is about 0.6 within a kind, and 0 between kinds."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return unit(rng.normal(size=(len(sizes), 128))[truth] + 0.8 * rng.normal(size=(len(truth), 128))), truth


@pytest.mark.parametrize("sizes", [[40], [30, 12, 4], [9, 8, 7, 6, 5, 4, 3]])
def test_planted_kinds_are_found_largest_first_without_being_counted(sizes):
    points, truth = kinds(sizes)
    assert cluster(points, 0.4).tolist() == (truth + 1).tolist()


@pytest.mark.parametrize("sizes", [[], [1], [2], [1] * 20])
def test_chips_like_too_few_others_join_no_cluster(sizes):
    points = kinds(sizes)[0] if sizes else np.zeros((0, 128), np.float32)
    assert cluster(points, 0.4).tolist() == [0] * sum(sizes)


def test_a_rare_kind_is_found_among_many_chips_without_a_matrix_of_all_pairs():
    points, truth = kinds([14_000, 6_000, 5])
    cluster(points[:10], 0.4)
    tracemalloc.start()
    numbers = cluster(points, 0.4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (numbers == truth + 1).mean() > 0.99
    assert set(numbers[truth == 2]) == {3}
    assert peak < len(points) ** 2 * 4 / 10
