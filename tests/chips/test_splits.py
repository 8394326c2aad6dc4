import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seaglint.chips.splits import ALWAYS_FIT, join_groups, stratified_group_split

CHIPS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 25)), min_size=1, max_size=120)
SHARES = st.sampled_from([[1] * 10, [0.7, 0.1, 0.2], [1, 1]])


@given(CHIPS, SHARES, st.integers(0, 9))
def test_groups_stay_whole_and_a_class_with_one_group_is_never_held_out(chips, shares, seed):
    labels, groups = np.array(chips).T
    part = stratified_group_split(labels, groups, shares, seed)
    assert set(part) <= {ALWAYS_FIT, *range(len(shares))}
    assert all(len(set(part[groups == group])) == 1 for group in set(groups))
    for label in set(labels):
        if len(set(groups[labels == label])) == 1:
            assert set(part[labels == label]) == {ALWAYS_FIT}


@given(st.lists(st.lists(st.integers(1, 30), min_size=2, max_size=12), min_size=2, max_size=5), SHARES)
def test_no_part_takes_a_whole_class_from_the_fit(classes, shares):
    sizes = [size for own in classes for size in own]
    labels = np.repeat(np.arange(len(classes)), [sum(own) for own in classes])
    part = stratified_group_split(labels, np.repeat(np.arange(len(sizes)), sizes), shares, 0)
    for label in set(labels):
        own = set(part[labels == label])
        assert len(own) > 1 if len(set(shares)) == 1 else 0 in own


@given(CHIPS, SHARES)
def test_renaming_classes_changes_no_split(chips, shares):
    labels, groups = np.array(chips).T
    assert np.array_equal(
        stratified_group_split(labels, groups, shares, 3),
        stratified_group_split(9 - labels, groups, shares, 3),
    )


def test_each_part_gets_its_share_of_each_class_and_the_seed_picks_which():
    labels, groups = np.repeat([0, 1, 2], [500, 100, 10]), np.arange(610)
    part = stratified_group_split(labels, groups, [0.7, 0.1, 0.2], 0)
    counts = [np.bincount(part[labels == label]).tolist() for label in range(3)]
    assert counts == [[350, 50, 100], [70, 10, 20], [7, 1, 2]]
    assert np.array_equal(part, stratified_group_split(labels, groups, [0.7, 0.1, 0.2], 0))
    assert not np.array_equal(part, stratified_group_split(labels, groups, [0.7, 0.1, 0.2], 1))


def test_chips_of_large_groups_calibrate_as_often_as_lone_chips():
    sizes = np.tile([1, 1, 1, 1, 6], 60)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    labels = groups // 5 % 2
    held = np.mean(
        [stratified_group_split(labels, groups, [0.7, 0.1, 0.2], seed) == 2 for seed in range(40)], 0
    )
    assert held[sizes[groups] == 1].mean() == pytest.approx(0.2, abs=0.02)
    assert held[sizes[groups] == 6].mean() == pytest.approx(0.2, abs=0.02)


def test_groupings_join_through_each_other_and_none_joins_nothing():
    joined = join_groups([0, 0, 1, 2, 3, 4], [None, "a", "a", None, None, "b"])
    assert joined[0] == joined[1] == joined[2]
    assert len(set(joined)) == 4
