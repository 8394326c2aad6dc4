"""Real ships at 10 m, pasted into a simulated sea of their own level: recall, length and heading.

    python -m benchmarks.accuracy.ships

No setting was changed after looking at these figures.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter

from benchmarks.common import SHARED, record
from seaglint.detection.targets import TargetDetector
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene

FOLDER, STEP_PX, COLUMNS = SHARED / "data/ships", 307, 12
NO_VISIBLE_SHIP = 25, 47, 50, 57, 70, 71, 80, 82, 90
"""No 2 x 2 pixels near the middle are 10 dB above the chip's median."""
IN_PORT = 16, 24, 126
WEST_M, NORTH_M = 482_000, 5_000_000


def pasted(ships):
    """The sea, and the middle of each chip in it."""
    rng, side = np.random.default_rng(0), STEP_PX * COLUMNS
    sea = sum(gaussian_filter(rng.standard_normal((side, side), np.float32), 0.6) ** 2 for _ in range(9))
    sea, middles = sea / np.median(sea), []
    for number, path in enumerate(ships.path):
        with warnings.catch_warnings(action="ignore"), rasterio.open(FOLDER / path) as tiff:
            chip = tiff.read(1)
        rim = np.concatenate([chip[:3].ravel(), chip[-3:].ravel(), chip[:, :3].ravel(), chip[:, -3:].ravel()])
        top, left = np.array(divmod(number, COLUMNS)) * STEP_PX + (STEP_PX - len(chip)) // 2
        sea[top : top + len(chip), left : left + chip.shape[1]] = chip / np.median(rim)
        middles.append((top + len(chip) / 2, left + chip.shape[1] / 2))
    return 0.03 * sea, np.array(middles)


def measured():
    ships = pd.read_csv(FOLDER / "ships.csv").drop([*NO_VISIBLE_SHIP, *IN_PORT])
    sea, middles = pasted(ships)
    with tempfile.TemporaryDirectory() as folder:
        place = {"crs": "EPSG:32626", "transform": from_origin(WEST_M, NORTH_M, 10, 10), "dtype": "float32"}
        with rasterio.open(path := Path(folder, "sea.tif"), "w", "GTiff", *sea.shape, 1, **place) as file:
            file.write(sea, 1)
        scene = read_scene(path, 12, 224, SceneOptions(land="none"), on_strip=(detector := TargetDetector()))
    targets = pd.DataFrame(map(vars, detector.targets(scene)))
    x, y = Transformer.from_crs(4326, 32626, always_xy=True).transform(targets.lon, targets.lat)
    offsets_px = np.hypot((NORTH_M - y) / 10 - middles[:, :1], (x - WEST_M) / 10 - middles[:, 1:])
    nearest = targets.iloc[offsets_px.argmin(1)].astype(float).set_axis(ships.index)
    ships["targets"] = (offsets_px < STEP_PX / 2).sum(1)
    axis_deg = np.degrees(np.arctan2(ships.head_dx - ships.tail_dx, ships.tail_dy - ships.head_dy))
    found = ships.targets > 0
    # A ship that was missed or not measured counts as wholly wrong.
    ships["length_error"] = (nearest.length_m / ships.ais_length_m - 1).where(found).fillna(-1)
    ships["axis_error_deg"] = abs((nearest.heading_deg - axis_deg + 90) % 180 - 90).where(found).fillna(90)
    return ships


def figures(ships):
    known, long = ships[ships.ais_length_m > 0], ships[ships.ais_length_m > 100]
    return {
        "ships": len(ships),
        "exactly_one_target": (ships.targets == 1).mean(),
        "missed": list(ships.index[ships.targets == 0]),
        "more_than_one": list(ships.index[ships.targets > 1]),
        "median_length_error": known.length_error.abs().median(),
        "median_length_bias": known.length_error.median(),
        "over_100_m": {
            "ships": len(long),
            "median_length_error": long.length_error.abs().median(),
            "median_axis_error_deg": long.axis_error_deg.median(),
        },
    }


if __name__ == "__main__":
    every = measured()
    record("ships", figures(every))
