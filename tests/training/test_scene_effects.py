import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import prepare
from seaglint.training.augment.scene_effects import augment_chip

SLICK = np.s_[6:18, 40:56]


def slick_chip(gain=100, land=0):
    amplitude = np.random.default_rng(0).normal(1, 0.02, (64, 64)).astype(np.float32)
    amplitude[SLICK] *= 0.4
    valid = np.ones((64, 64), bool)
    valid[:, :land], amplitude[:, :land] = False, 1e6
    return Chip(amplitude * gain, valid)


def copies(chip, count=120, background=False, turn=False):
    return [
        augment_chip(chip, 64, np.random.default_rng(n), background=background, turn=turn)
        for n in range(count)
    ]


def test_copies_differ_repeat_under_a_seed_and_ignore_gain():
    first = copies(slick_chip(), 20, turn=True)
    assert len({copy.amplitude.tobytes() for copy in first}) == 20
    for one, other in zip(first, copies(slick_chip(gain=0.01), 20, turn=True), strict=True):
        assert np.allclose(prepare(one, 64), prepare(other, 64), atol=1e-2)


def test_no_mask_or_shift_takes_the_slick_out_of_a_copy():
    hardened = copies(slick_chip())
    assert 0.2 < np.mean([not copy.valid.all() for copy in hardened]) < 0.6
    for copy in hardened:
        smooth = uniform_filter(prepare(copy, 64), 4)
        assert (smooth < -0.75).sum() > 0.15 * 12 * 16


@pytest.mark.parametrize(("turn", "expected"), [(True, 0.25), (False, 1)])
def test_the_slick_changes_corner_only_where_turning_is_allowed(turn, expected):
    smooth = [uniform_filter(prepare(copy, 64), 8) for copy in copies(slick_chip(), turn=turn)]
    rows, columns = np.unravel_index([image.argmin() for image in smooth], (64, 64))
    assert np.mean((rows < 32) & (columns >= 32)) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("background", [True, False])
def test_masked_land_leaks_nothing_into_the_sea(background):
    for copy in copies(slick_chip(land=30), 60, background):
        assert copy.valid.mean() > 0.25
        assert 0 <= copy.amplitude[copy.valid].min() <= copy.amplitude[copy.valid].max() < 4


def test_a_chip_that_is_mostly_black_still_gives_usable_copies():
    amplitude = np.zeros((64, 64), np.float32)
    amplitude[30:33, 30:33] = 200
    for copy in copies(Chip(amplitude, np.ones((64, 64), bool)), 200):
        assert np.isfinite(prepare(copy, 64)).all()
