import numpy as np
import pytest

from seaglint.chips.views import views

IMAGE = np.random.default_rng(0).normal(size=(48, 48)).astype(np.float32)


def orientations(image):
    return {side[::y, ::x].tobytes() for side in (image, image.T) for y in (1, -1) for x in (1, -1)}


@pytest.mark.parametrize("turn", [True, False])
def test_any_count_is_the_start_of_one_fixed_list_of_distinct_views_led_by_the_whole_chip(turn):
    every = views(IMAGE, range(64), turn)
    assert every.dtype == np.float32
    assert np.array_equal(every[0], IMAGE)
    assert len({view.tobytes() for view in every}) == 64
    assert all(np.array_equal(views(IMAGE, range(count), turn), every[:count]) for count in range(1, 64))


def test_thirty_two_views_are_eight_orientations_of_four_crops():
    for eight in views(IMAGE, range(32)).reshape(4, 8, 48, 48):
        assert {view.tobytes() for view in eight} == orientations(eight[0])


def test_without_turning_every_view_is_upright_and_keeps_most_of_the_chip():
    rows, columns = np.mgrid[:48, :48].astype(np.float32)
    for view in views(rows + 3 * columns, range(64), turn=False):
        assert 0.88 <= np.diff(view, axis=0).mean() <= 1.001
        assert 0.88 <= np.diff(view, axis=1).mean() / 3 <= 1.001
