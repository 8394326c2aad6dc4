"""Wind against xsarsea's CMOD5.N, and bright targets on simulated seas.

    python -m benchmarks.accuracy.wind_and_ships

Wind: sigma0 is xsarsea's for a random speed (2 to 20 m/s), direction and incidence (19 to 46°), and is
inverted with and without the direction. Ships: each sea is read as `scan` reads it, once empty and once with
ships whose mean power is 10 dB above the sea's, under the same speckle. A ship is found by a target within
150 m. Writes benchmarks/results/wind_and_ships.json, and exits with 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from xsarsea.windspeed import get_model

from benchmarks.common import record
from seaglint.detection.targets import TargetDetector
from seaglint.scenes import cmod5n
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene

SIDE_PX, SHIP_STEP_PX = 4500, 250
# Pixel size in metres, looks, the blur of the speckle in pixels, and the sea's texture in dB.
SEAS = {
    "IW, white speckle": (10, 4.4, 0, 0),
    "IW, correlated speckle and texture": (10, 4.4, 0.6, 0.7),
    "20 m, white speckle": (20, 4.4, 0, 0),
    "EW, white speckle": (40, 10.7, 0, 0),
}


def wind(polarisation, name, rng):
    incidence, speed = rng.uniform(19, 46, (36, 300)), rng.uniform(2, 20, (36, 300))
    phi = np.broadcast_to(np.arange(5.0, 360, 10)[:, None], speed.shape)
    power = np.asarray(get_model(name)(incidence, speed, phi.copy()))
    known = [
        cmod5n.wind_speed(*row, polarisation, at)
        for *row, at in zip(power, incidence, phi[:, 0], strict=True)
    ]
    error = cmod5n.wind_speed(power, incidence, polarisation) - speed
    bands = {
        f"{low} to {high} m/s": error[(speed >= low) & (speed < high)]
        for low, high in ((2, 5), (5, 10), (10, 15))
    }
    return {
        "known_direction_worst_ms": np.abs(known - speed).max(),
        "unknown_direction_rms_and_worst_ms": {
            name: [np.sqrt(np.mean(errors**2)), np.abs(errors).max()] for name, errors in bands.items()
        },
    }


def clutter(looks, blur, texture_db, rng):
    shape = (SIDE_PX, SIDE_PX)
    if blur:
        # Oversampled, as a GRD is: 4 looks of a blurred complex field.
        power = sum(
            gaussian_filter(rng.standard_normal(shape, np.float32), blur) ** 2
            for _ in range(round(2 * looks))
        )
    else:
        power = rng.standard_gamma(looks, shape, np.float32)
    if texture_db:
        texture = gaussian_filter(rng.standard_normal(shape, np.float32), 3)
        power *= 10 ** (texture * (texture_db / 10 / texture.std()))
    return power * (np.geomspace(0.06, 0.02, SIDE_PX, dtype=np.float32) / power.mean())


def targets(power, pixel_m, path):
    """As rows and columns."""
    place = {"crs": "EPSG:32626", "transform": from_origin(400_000, 5_000_000, pixel_m, pixel_m)}
    with rasterio.open(path, "w", "GTiff", SIDE_PX, SIDE_PX, 1, dtype="float32", **place) as file:
        file.write(power, 1)
    scene = read_scene(path, 12, 224, SceneOptions(land="none"), on_strip=(detector := TargetDetector()))
    lon, lat = np.reshape([(one.lon, one.lat) for one in detector.targets(scene)], (-1, 2)).T
    x, y = Transformer.from_crs(4326, 32626, always_xy=True).transform(lon.tolist(), lat.tolist())
    return np.column_stack([5_000_000 - np.array(y), np.array(x) - 400_000]) / pixel_m


def ships(pixel_m, looks, blur, texture_db, rng, path):
    power = clutter(looks, blur, texture_db, rng)
    false = len(targets(power, pixel_m, path))
    lattice = np.mgrid[100:SIDE_PX:SHIP_STEP_PX, 100:SIDE_PX:SHIP_STEP_PX].reshape(2, -1).T
    corners = lattice + rng.integers(0, 100, lattice.shape)
    # From 30 x 20 m to 200 x 30 m, and never under 2 x 2 pixels.
    lengths = rng.uniform(30, 200, len(corners))
    sizes = np.maximum(2, np.round(np.column_stack([lengths, 20 + lengths / 20]) / pixel_m)).astype(int)
    sizes = rng.permuted(sizes, axis=1)
    for (top, left), (height, width) in zip(corners, sizes, strict=True):
        power[top : top + height, left : left + width] *= 10
    distances = KDTree(targets(power, pixel_m, path)).query(corners + sizes / 2)[0] * pixel_m
    km2 = (SIDE_PX * pixel_m / 1000) ** 2
    return {
        "ships": len(corners),
        "found": np.mean(distances <= 150),
        "km2": km2,
        "false_per_1000_km2": 1000 * false / km2,
    }


def main():
    rng = np.random.default_rng(0)
    winds = {"VV": wind("VV", "gmf_cmod5n", rng), "HH": wind("HH", "gmf_cmod5n_pr_mouche1", rng)}
    with tempfile.TemporaryDirectory() as folder:
        seas = {name: ships(*sea, rng, Path(folder, "sea.tif")) for name, sea in SEAS.items()}
    record("wind_and_ships", {"wind": winds, "ships": seas})
    wind_holds = all(one["known_direction_worst_ms"] <= 0.5 for one in winds.values())
    return not (
        wind_holds and all(sea["found"] >= 0.95 and sea["false_per_1000_km2"] < 1 for sea in seas.values())
    )


if __name__ == "__main__":
    sys.exit(main())
