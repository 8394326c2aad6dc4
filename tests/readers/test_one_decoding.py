"""A raster is decoded alike as a chip and as a scene."""

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.transform import from_origin

from seaglint.chips.chip import ReadOptions
from seaglint.readers.chip import read_chip
from seaglint.readers.scene import SceneRef, open_scene
from seaglint.scenes.multilook import read_power

ENCODINGS = {
    "picture": lambda power: np.rint(np.sqrt(power) * 600).clip(0, 255).astype(np.uint8),
    "widened": lambda power: np.rint(np.sqrt(power) * 600).clip(0, 255).astype(np.uint16) * 257,
    "numbers": lambda power: np.rint(np.sqrt(power) * 900).astype(np.uint16),
    "power": lambda power: power.astype(np.float32),
    "denoised": lambda power: np.where(power > 0, power - 0.01, 0),
    "db": lambda power: 10 * np.log10(power).astype(np.float32),
    "scaled db": lambda power: np.rint(1000 * np.log10(np.where(power > 0, power, 1))).astype(np.int16),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "any.tif"


@settings(max_examples=80)
@given(
    shape=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    encoding=st.sampled_from(list(ENCODINGS)),
    layout=st.sampled_from(["one", "named", "unnamed", "colour", "palette", "mask"]),
    zeros=st.sets(st.sampled_from(["border", "slick", "scattered"])),
    nodata=st.sampled_from([None, 0, 60]),
    units=st.sampled_from(["auto", "amplitude", "power"]),
    seed=st.integers(0, 99),
)
def test_any_small_raster_gives_one_amplitude_and_mask(
    path, shape, encoding, layout, zeros, nodata, units, seed
):
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    power = rng.gamma(5, 0.006, shape)
    black = {
        "border": x < 3 + y / 5,
        "slick": np.hypot(x - 9, y - 30) < 14,
        "scattered": rng.random(shape) < 0.02,
    }
    for kind in zeros:
        power[black[kind]] = 0
    with np.errstate(divide="ignore"):
        vv, vh = ENCODINGS[encoding](power), ENCODINGS[encoding](power / 10)
    bands = {"named": [vh, vv], "unnamed": [vh, vv], "colour": [vv, vv, vh]}.get(layout, [vv])
    place = {"crs": "EPSG:32626", "transform": from_origin(4e5, 5e6, 100, 100)}
    with rasterio.open(
        path, "w", "GTiff", *shape[::-1], len(bands), dtype=vv.dtype, nodata=nodata, **place
    ) as out:
        out.write(np.stack(bands))
        out.scales = [0.01 if encoding == "scaled db" else 1] * len(bands)
        if layout == "named":
            out.descriptions = ("VH", "VV")
        elif layout == "palette" and encoding == "picture":
            out.write_colormap(1, {level: (255 - level, level, 9) for level in range(256)})
        elif layout == "mask":
            out.write_mask(y != 5)

    options = ReadOptions(units=units, band=2 if layout == "unnamed" and min(shape) < 9 else None)
    if layout == "colour" and vv.dtype != np.uint8:
        options = ReadOptions(units=units, band=1)
    chip = read_chip(path, options)
    with open_scene(SceneRef(path), options) as (band, decoder):
        mean_power, valid = read_power(band, decoder, range(shape[0]), range(shape[1]))
    assert band.units == chip.units
    assert np.array_equal(valid, chip.valid)
    assert np.allclose(np.sqrt(mean_power.clip(0))[valid], chip.amplitude[valid], rtol=1e-5, atol=1e-9)
