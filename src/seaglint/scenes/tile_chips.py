"""Tiles as chip files, which read back as the very pixels and mask that a scan shows to a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.control import GroundControlPoint

from seaglint.chips.splits import connected_groups, join_groups
from seaglint.scenes.scene import Scene
from seaglint.scenes.tiling import Tile


def write_chip(path: Path, scene: Scene, tile: Tile) -> None:
    """A float GeoTIFF that names its units, with NaN for its mask. Radar geometry needs control points."""
    chip = scene.chip(tile)
    height, width = chip.valid.shape
    down, across = np.mgrid[0:1:3j, 0:1:3j].reshape(2, -1)
    lons, lats = scene.grid.lonlat(tile.top + down * tile.height, tile.left + across * tile.width)
    # Longitudes run on past 180°, so that a GIS does not stretch the chip around the globe.
    lons = (lons - lons[4] + 180) % 360 - 180 + lons[4]
    points = np.column_stack([down * height, across * width, lons, lats]).tolist()
    gcps = [GroundControlPoint(*point, id=str(number)) for number, point in enumerate(points, 1)]
    profile = {"dtype": "float32", "nodata": np.nan, "compress": "deflate", "zlevel": 1, "predictor": 3}
    with rasterio.MemoryFile() as memory:
        with memory.open("GTiff", width, height, 1, gcps=gcps, crs="EPSG:4326", **profile) as out:
            out.write(np.where(chip.valid, chip.amplitude, np.nan).astype(np.float32), 1)
            out.descriptions = (f"Amplitude {scene.band.polarisation}".strip(),)
        path.write_bytes(memory.read())


def outline(tile: Tile, inset: float = 0) -> shapely.Polygon:
    """The tile with x as the column, less the share `inset` of its side all round."""
    down, across = inset * tile.height, inset * tile.width
    return shapely.box(
        tile.left + across, tile.top + down, tile.left + tile.width - across, tile.top + tile.height - down
    )


def group_leaders(tiles: Sequence[Tile], ties: Sequence[int | None] = ()) -> list[int]:
    """For each tile, the first of those joined to it by overlaps or by an equal number in `ties`."""
    if not tiles:
        return []
    # Tiles that only share an edge share no pixel.
    boxes = [outline(tile, 1e-6) for tile in tiles]
    overlapping = connected_groups(shapely.STRtree(boxes).query(boxes).T, len(tiles))
    _, firsts, groups = np.unique(
        join_groups(overlapping.tolist(), ties), return_index=True, return_inverse=True
    )
    return list(firsts[groups].tolist())
