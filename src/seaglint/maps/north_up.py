"""A north-up map of a scene's cells, in the UTM zone of its centre."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pyproj import Transformer

from seaglint.scenes.scene import Scene

_LATTICE_PX = 16


@dataclass(frozen=True)
class NorthUp:
    scene: Scene
    epsg: int
    west_m: float
    north_m: float
    pixel_m: float
    rows: NDArray[np.float32]
    columns: NDArray[np.float32]
    """Where each of the map's pixels lies among the scene's cells."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        height, width = scene.extent
        epsg = _zone(*(float(at) for at in scene.grid.lonlat(height / 2, width / 2)))
        to_map = Transformer.from_crs(4326, epsg, always_xy=True)
        x, y = to_map.transform(*scene.grid.mesh(np.linspace(0, height, 33), np.linspace(0, width, 33)))
        # A long slanted strip fills little of its map, which is kept to a few times its cells.
        pixel_m = max(*scene.spacing.at(height / 2), math.sqrt(np.ptp(x) * np.ptp(y) / (4 * height * width)))
        pixel_m = float(f"{pixel_m:.3g}")
        size = (math.ceil(np.ptp(x) / pixel_m), math.ceil(np.ptp(y) / pixel_m))
        # Inverting the grid is slow and its result smooth, so do it on a lattice one step wider than the map.
        across, down = ((np.arange(n // _LATTICE_PX + 3) - 0.5) * _LATTICE_PX * pixel_m for n in size)
        east, north = np.meshgrid(x.min() + across, y.max() - down)
        lattice = to_map.transform(east, north, direction="INVERSE")
        box = (1, 1, 1 + size[0] / _LATTICE_PX, 1 + size[1] / _LATTICE_PX)
        rows, columns = (
            np.asarray(Image.fromarray(at.astype(np.float32)).resize(size, Image.Resampling.BILINEAR, box))
            for at in scene.grid.locate(*lattice)
        )
        return cls(scene, epsg, float(x.min()), float(y.max()), pixel_m, rows, columns)

    def warp(self, image: NDArray[Any]) -> NDArray[Any]:
        """Each pixel takes the value under its centre, and 0 outside the scene."""
        height, width = self.scene.extent
        inside = (self.rows >= 0) & (self.rows < height) & (self.columns >= 0) & (self.columns < width)
        rows, columns = (
            np.minimum(at[inside].astype(int), size - 1)
            for at, size in zip((self.rows, self.columns), image.shape, strict=True)
        )
        warped = np.zeros(inside.shape, image.dtype)
        warped[inside] = image[rows, columns]
        return warped


def _zone(lon: float, lat: float) -> int:
    # Zone 61 is the polar stereographic projection, which takes over from UTM near each pole.
    zone = int((lon + 180) % 360 // 6) + 1 if -80 <= lat <= 84 else 61
    return (32600 if lat >= 0 else 32700) + zone
