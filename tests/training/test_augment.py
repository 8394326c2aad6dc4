import numpy as np
import pytest
import torch

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import prepare
from seaglint.training.finetune.augment import augment
from seaglint.training.recipe import load_recipe

OFF = {"rotation": False, "flips": False, "crop": 1, "jitter": 0, "cutout": 0}
NOISE = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
ROWS, COLUMNS = np.mgrid[:32, :32].astype(np.float32) - 15.5


def augmented(image, **on):
    batch = torch.from_numpy(image).expand(400, 1, -1, -1)
    return augment(batch, load_recipe("paper", **OFF | on), torch.Generator().manual_seed(0))[:, 0].numpy()


def slopes(images):
    """Down and across, at the centre."""
    centre = images[:, 10:22, 10:22]
    return np.diff(centre, axis=1).mean((1, 2)), np.diff(centre, axis=2).mean((1, 2))


def test_with_everything_off_images_are_unchanged():
    assert (augmented(NOISE) == NOISE).all()


def test_rotation_takes_any_angle_and_keeps_the_scale():
    down, across = slopes(augmented(COLUMNS, rotation=True))
    assert np.histogram(np.arctan2(down, across), 12, (-np.pi, np.pi))[0].min() > 15
    assert np.hypot(down, across) == pytest.approx(1, abs=0.03)


def test_rotation_alone_never_mirrors():
    (a, b), (c, d) = (slopes(augmented(ramp, rotation=True)) for ramp in (ROWS, COLUMNS))
    assert a * d - b * c == pytest.approx(1, abs=0.05)


def test_rotation_and_cropping_leave_no_black_corners():
    assert np.allclose(augmented(np.full((32, 32), 2, np.float32), rotation=True, crop=0.6), 2, atol=1e-4)


def test_flips_are_both_ways_independently_and_lose_no_detail():
    flipped = augmented(NOISE, flips=True)
    counts = [
        np.isclose(flipped, NOISE[::y, ::x], atol=1e-3).all((1, 2)).sum() for y in (1, -1) for x in (1, -1)
    ]
    assert sum(counts) == 400
    assert min(counts) > 70


def test_crops_vary_in_size_and_place_and_stay_upright():
    cropped = augmented(COLUMNS, crop=0.75)
    down, across = slopes(cropped)
    assert np.abs(down).max() < 1e-4
    assert (across.min(), across.max()) == pytest.approx((0.75, 1), abs=0.03)
    assert np.ptp(cropped[:, 16, 16]) > 6


def test_jitter_gives_each_prepared_image_its_own_contrast_and_brightness():
    jittered = augmented(NOISE, jitter=0.2).reshape(400, -1)
    contrast, brightness = np.polyfit(NOISE.ravel(), jittered.T, 1)
    assert np.allclose(jittered, contrast[:, None] * NOISE.ravel() + brightness[:, None], atol=1e-4)
    assert (contrast.min(), contrast.max()) == pytest.approx((0.8, 1.2), abs=0.01)
    assert (brightness.min(), brightness.max()) == pytest.approx((-0.2, 0.2), abs=0.01)


def test_cutout_fills_one_box_with_the_level_of_plain_sea():
    sea = np.median(prepare(Chip(NOISE + 9, np.ones((32, 32), bool)), 32))
    cut = augmented(np.full((32, 32), 2, np.float32), cutout=0.25, jitter=0.2)
    holes = cut < 1
    assert cut[holes] == pytest.approx(sea, abs=1e-4)
    assert np.array_equal(holes, holes.any(2)[:, :, None] & holes.any(1)[:, None])
    assert holes.sum((1, 2)).max() == 8 * 8
    assert holes.any((1, 2)).mean() == pytest.approx(0.5, abs=0.08)
