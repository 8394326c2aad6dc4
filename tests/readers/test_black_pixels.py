"""Zeros are dark sea, unless they are tagged or cut the sea off along straight lines."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter

from seaglint.readers.chip import read_chip
from seaglint.scenes.window import NoSea

Y, X = np.mgrid[:200, :240]
POWER = np.random.default_rng(0).gamma(10, 0.00316, Y.shape).astype(np.float32)
ALONG, ACROSS = (X - 120) * 0.978 + (Y - 100) * 0.208, (Y - 100) * 0.978 - (X - 120) * 0.208
BORDERS = {
    "strip": X < 20,
    "line": Y > 198,
    "slanted": X < 10 + 0.2 * Y,
    "corner": X + 2 * Y < 90,
    "most": X + Y < 260,
    "frame": (abs(ALONG) > 100) | (abs(ACROSS) > 78),
    "stairs": X < 5 + 9 * (Y // 40),
    "sub-swaths": np.array([14, 0, 22, 6])[X // 60] > Y,
    "turned steps": ACROSS < -85 + 12 * (ALONG // 60),
    "ragged": 20 + np.random.default_rng(1).integers(-1, 2, (200, 1)) > X,
    "notch": (Y < 40) & (abs(X - 200) < 12),
    "between swaths": 50 - 0.8 * abs(X - 120) > Y,
    "gap": abs(ACROSS) < 4,
    "thin gap": Y == 90,
}
SLICKS = {
    "inside": np.hypot((X - 120) / 60, (Y - 90) / 12) < 1,
    "half out": np.hypot(X / 70, (Y - 90) / 25) < 1,
    "along the edge": np.hypot((X - 120) / 90, Y / 14) < 1,
    "corner": np.hypot(X, Y) < 70,
    "straight trail": (abs(Y - 80) < 5) & (X < 150),
    "slanted trail": (abs(ACROSS) < 5) & (X < 150),
    "from a corner": (abs(X - Y) < 9) & (X < 120),
    "right across": abs(Y - 100 - 15 * np.sin(X / 25)) < 6,
    "half the sea": 100 + 25 * np.sin(Y / 21) + 6 * np.sin(Y / 5) > X,
}


def stored(black, form):
    power = np.where(black, 0, POWER)
    with np.errstate(divide="ignore"):
        return {
            "8-bit": np.rint(np.sqrt(power) * 600).astype(np.uint8),
            "16-bit": np.rint(np.sqrt(power) * 900).astype(np.uint16),
            "power": power,
            "dB": 10 * np.log10(power),
            "dB with zeros": np.where(black, 0, 10 * np.log10(POWER)),
            "dB with a floor": 10 * np.log10(power + 1e-10),
        }[form]


FORMS = ["8-bit", "16-bit", "power", "dB", "dB with zeros", "dB with a floor"]


@pytest.mark.parametrize("name", BORDERS)
def test_a_straight_border_is_no_data_at_any_edge_and_in_any_units(name):
    for turns, form in enumerate(FORMS):
        valid = np.rot90(read_chip(np.rot90(stored(BORDERS[name], form), turns)).valid, -turns)
        assert valid[~BORDERS[name]].all(), form
        assert valid[BORDERS[name]].sum() <= 20 * (name == "turned steps"), form


@pytest.mark.parametrize("name", SLICKS)
def test_a_black_slick_is_dark_sea_wherever_it_lies_and_in_any_units(name):
    for turns, form in enumerate(FORMS):
        chip = read_chip(np.rot90(stored(SLICKS[name], form), turns))
        assert chip.valid.all(), form
        assert np.rot90(chip.amplitude, -turns)[SLICKS[name]].max() < 1e-4, form


def test_irregular_black_patches_are_dark_sea():
    rng = np.random.default_rng(2)
    patches = [gaussian_filter(rng.normal(size=Y.shape), width) for width in (4, 8, 12) for _ in range(10)]
    masked = [1 - read_chip(stored(patch > patch.std(), "8-bit")).valid.mean() for patch in patches]
    assert np.mean(masked) < 0.001 and max(masked) < 0.01


@pytest.mark.parametrize("slick", ["half out", "straight trail", "slanted trail"])
@pytest.mark.parametrize("border", ["slanted", "stairs", "frame"])
def test_a_slick_that_runs_into_a_border_is_told_from_it(border, slick):
    valid = read_chip(stored(BORDERS[border] | SLICKS[slick], "power")).valid
    assert valid[BORDERS[border]].mean() < 0.01
    assert valid[~binary_dilation(BORDERS[border], iterations=22)].all()
    assert valid[SLICKS[slick] & ~BORDERS[border]].mean() > 0.7


@pytest.mark.parametrize("quality", [40, 75, 95])
def test_the_ringing_that_jpeg_leaves_in_a_border_is_masked_with_it(tmp_path, quality):
    for name in ("strip", "slanted", "corner", "frame", "stairs"):
        Image.fromarray(stored(BORDERS[name] | SLICKS["inside"], "8-bit")).save(
            tmp_path / "a.jpg", quality=quality
        )
        valid = read_chip(tmp_path / "a.jpg").valid
        assert valid[BORDERS[name]].mean() < 0.02, name
        assert valid[~binary_dilation(BORDERS[name], iterations=4)].all(), name


@pytest.mark.parametrize("form", FORMS)
def test_a_multilooked_scene_keeps_its_black_slick_and_loses_its_border(raster, scenes_in, form):
    (scene,) = scenes_in(raster(stored(BORDERS["slanted"] | SLICKS["along the edge"], form)), size_px=60)
    border, slick = (mask.reshape(100, 2, 120, 2) for mask in (BORDERS["slanted"], SLICKS["along the edge"]))
    assert not scene.valid[border.any((1, 3))].any()
    assert scene.valid[:, 30:].all()
    assert scene.amplitude[slick.all((1, 3))].max() < 0.05 * np.median(scene.amplitude)


def test_a_tag_makes_every_zero_no_data(raster, scenes_in):
    path = raster(stored(SLICKS["inside"], "8-bit"), nodata=0)
    assert np.array_equal(read_chip(path).valid, ~SLICKS["inside"])
    assert not scenes_in(path)[0].valid[SLICKS["inside"]].any()


def test_white_in_a_picture_in_db_stays_bright():
    picture = stored(np.zeros_like(Y, bool), "8-bit")
    picture[:, :20] = 255
    assert read_chip(20 * np.log10(picture / 255)).amplitude[100, 100] == pytest.approx(
        picture[100, 100] / 255
    )
    assert read_chip(20 * np.log10(picture[:, ::-1].T.copy() / 255)).valid.all()


def test_a_sea_that_is_all_untagged_zeros_was_blanked(raster, scenes_in):
    with pytest.raises(NoSea, match="Terrain correction"):
        scenes_in(raster(stored(~SLICKS["inside"], "power")))
