"""Store a tiny scan in the current format, with its simulated scene. Run it once for each new version."""

import os
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

import seaglint
from seaglint.scanning.record import FORMAT_VERSION
from seaglint.simulate.chips import simulate_chip

if __name__ == "__main__":
    here, rng = Path(__file__).resolve().parent, np.random.default_rng(0)
    folder = here / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    chips = [simulate_chip(kind, rng, 48) for kind in ("oil", "wind_farms")]
    grey = np.hstack([chip * (80 / np.median(chip)) for chip in chips]).clip(1, 255).astype(np.uint8)
    place = {"crs": "EPSG:32626", "transform": from_origin(400_000, 5_000_000, 250, 250)}
    with rasterio.open(folder / "simulated.tif", "w", "GTiff", 96, 48, 1, dtype="uint8", **place) as tiff:
        tiff.write(grey, 1)
    os.utime(folder / "simulated.tif", (0, 1_700_000_000))
    model = here.parents[1] / "model/stored/format-1/model"
    seaglint.scan(model, folder / "simulated.tif", folder / "maps", tile_km=12, land="none")
    for record in (folder / "maps/scenes.csv", folder / "maps/simulated/scan.json"):
        record.write_text(record.read_text().replace(str(folder), "/elsewhere"))
