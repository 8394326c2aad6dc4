"""A scan's rasters, north up in the UTM zone of the scene's centre."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import Transformer

from seaglint.findings.geometry import Geometry, LonLat, on_earth, traced
from seaglint.readers.geolocation import Floats, Grid

TOO_DARK, TOO_MASKED = "too dark to judge", "too masked to judge"
WIND_STEP_MS = 0.2
_NODES = 33


class Surface(IntEnum):
    NO_DATA = 0
    SEA = 1
    LAND = 2
    LAND_BUFFER = 3
    OUTSIDE_BOX = 4


class Visibility(IntEnum):
    VISIBLE = 1
    """The wind let oil show, or is not known."""
    TOO_CALM = 2
    TOO_ROUGH = 3


@dataclass(frozen=True)
class MapGrid:
    """Where a raster's square pixels lie. On it, x is the column and y the row."""

    epsg: int
    west_m: float
    north_m: float
    pixel_m: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, grid: Grid, extent: tuple[float, float], finest_m: float) -> Self:
        """The map that holds an image of `extent` rows and columns, which `grid` places."""
        height, width = extent
        epsg = _zone(*(float(angle) for angle in grid.lonlat(height / 2, width / 2)))
        nodes = grid.mesh(np.linspace(0, height, _NODES), np.linspace(0, width, _NODES))
        x, y = _projection(epsg).transform(*nodes)
        # A long slanted strip fills little of its map, which is kept to a few times its pixels.
        pixel_m = max(finest_m, math.sqrt(np.ptp(x) * np.ptp(y) / (4 * height * width)))
        pixel_m = float(f"{pixel_m:.3g}")
        shape = math.ceil(np.ptp(y) / pixel_m), math.ceil(np.ptp(x) / pixel_m)
        return cls(epsg, float(x.min()), float(y.max()), pixel_m, shape)

    @classmethod
    def of_raster(cls, raster: Any) -> Self:
        """That of a file which rasterio has opened."""
        transform = raster.transform
        return cls(raster.crs.to_epsg(), transform.c, transform.f, transform.a, raster.shape)

    def finer(self, factor: int) -> Self:
        shape = self.shape[0] * factor, self.shape[1] * factor
        return replace(self, pixel_m=self.pixel_m / factor, shape=shape)

    def profile(self) -> dict[str, Any]:
        """What rasterio needs to write one band on this grid."""
        from rasterio.transform import Affine

        transform = Affine(self.pixel_m, 0, self.west_m, 0, -self.pixel_m, self.north_m)
        size = {"height": self.shape[0], "width": self.shape[1], "count": 1}
        return {"crs": f"EPSG:{self.epsg}", "transform": transform, **size}

    def lonlat(self, rows: ArrayLike, columns: ArrayLike) -> tuple[Floats, Floats]:
        x, y = (
            self.west_m + np.multiply(columns, self.pixel_m),
            self.north_m - np.multiply(rows, self.pixel_m),
        )
        lon, lat = _projection(self.epsg).transform(x, y, direction="INVERSE")
        return lon, lat

    def locate(self, lon: ArrayLike, lat: ArrayLike) -> tuple[Floats, Floats]:
        """The rows and the columns of positions."""
        x, y = _projection(self.epsg).transform(np.asarray(lon, float), np.asarray(lat, float))
        return (self.north_m - y) / self.pixel_m, (x - self.west_m) / self.pixel_m

    @property
    def centre(self) -> LonLat:
        lon, lat = self.lonlat(self.shape[0] / 2, self.shape[1] / 2)
        return float(lon), float(lat)

    @cached_property
    def lattice(self) -> Grid:
        """The positions of a few pixels, between which the others are interpolated."""
        rows, columns = (np.linspace(0, side, _NODES) for side in self.shape)
        return Grid.of(rows, columns, *self.lonlat(*np.meshgrid(rows, columns, indexing="ij")))

    def to_pixels(self, shapes: Sequence[Geometry]) -> NDArray[Any]:
        moved = shapely.transform(
            np.array(shapes, object), lambda xy: np.column_stack(self.locate(*xy.T)[::-1])
        )
        # A metre's buffer closes the cut at 180°, and the hairline between tiles that share an edge.
        return np.asarray(shapely.buffer(moved, 1 / self.pixel_m, join_style="mitre"))

    def outline(self, mask: NDArray[np.bool_]) -> Geometry:
        # The tolerance takes out the steps of a slanted edge.
        return on_earth([shapely.segmentize(shapely.simplify(traced(mask, 0, 0), 1), 16)], self.lattice)[0]


@dataclass(frozen=True, eq=False)
class MapLayers:
    grid: MapGrid
    classes: NDArray[np.uint16]
    """0 where no sea was scanned, and elsewhere a code of the record's legend."""
    surface: NDArray[np.uint8]
    """A `Surface`."""
    visibility: NDArray[np.uint8] | None = None
    """A `Visibility` at sea, and 0 elsewhere. None if slicks were not looked for."""
    wind: NDArray[np.uint8] | None = None
    """In steps of WIND_STEP_MS, and 0 where it is not known. None if it is known nowhere."""

    def sea_under(
        self, shapes: Sequence[Geometry] | NDArray[Any], touched: bool = False
    ) -> NDArray[np.bool_]:
        """The pixels of scanned sea under shapes that are in pixels."""
        return burnt(shapes, self.grid.shape, touched) & (self.classes > 0)


def burnt(
    shapes: Sequence[Geometry] | NDArray[Any], shape: tuple[int, ...], touched: bool = False
) -> NDArray[np.bool_]:
    """The pixels whose centres lie in the shapes or, if `touched`, all that they reach."""
    from rasterio.features import rasterize

    if not len(shapes):
        return np.zeros(shape, bool)
    # One call converts all the shapes, and uint8 spares GDAL a raster of int64.
    mappings = map(json.loads, shapely.to_geojson(shapes))
    return np.asarray(rasterize(mappings, shape, all_touched=touched, dtype="uint8") > 0)


@cache
def _projection(epsg: int) -> Transformer:
    return Transformer.from_crs(4326, epsg, always_xy=True)


def _zone(lon: float, lat: float) -> int:
    # Zone 61 is the polar stereographic projection, which takes over from UTM near each pole.
    zone = int((lon + 180) % 360 // 6) + 1 if -80 <= lat <= 84 else 61
    return (32600 if lat >= 0 else 32700) + zone
