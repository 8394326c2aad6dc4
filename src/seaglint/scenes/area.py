"""The area that a user watches: any polygons, which may cross 180°."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Geod, Transformer

from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.geolocation import Floats, Grid
from seaglint.readers.vectors.degrees import densified, in_degrees, misplaced, parts_of, repaired
from seaglint.readers.vectors.layers import read_layers, source_name
from seaglint.scenes.box import checked_box, typed_numbers

_NUMBERS = re.compile(r"[-+−\d\s.,;()\[\]]+")
_MARGIN_DEG = 0.5


@dataclass(frozen=True)
class Area:
    name: str
    """Its file's name, or its box."""
    shape: Any
    """Polygons in longitude and latitude, cut at 180°."""

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a vector file, a GeoDataFrame, a Shapely polygon, or west, south, east and north."""
        if isinstance(given, cls):
            return given
        if isinstance(given, str) and _NUMBERS.fullmatch(given) and not os.path.exists(given):  # noqa: PTH110
            given = typed_numbers(given, "--area")
        if isinstance(given, list | tuple | np.ndarray):
            west, south, east, north = box = checked_box(given, "--area")
            given = shapely.box(west, south, west + ((east - west) % 360 or 360), north)
            return cls._of_shapes(", ".join(f"{edge:g}" for edge in box), _cut(given.segmentize(1)))
        if isinstance(given, shapely.Geometry):
            return cls._of_shapes("a polygon", _cut(given))
        try:
            shapes = [feature.shape for layer in read_layers(given) for feature in layer.features]
        except SeaglintError as error:
            raise UsageError(f"--area {error}") from error
        return cls._of_shapes(os.path.basename(source_name(given)), shapes)  # noqa: PTH119

    @classmethod
    def _of_shapes(cls, name: str, shapes: Any) -> Self:
        if (polygons := polygons_of(shapes)).is_empty:
            raise UsageError(f"--area {name}: it holds no polygons. Draw an area, not lines or points.")
        return cls(name, polygons)

    @cached_property
    def checksum(self) -> str:
        """The same in whatever order and format the corners are saved."""
        corners = np.unique(np.rint(shapely.get_coordinates(self.shape) * 1e5).astype("<i8"), axis=0)
        return hashlib.sha256(corners.tobytes()).hexdigest()[:16]

    @cached_property
    def km2(self) -> float:
        return area_km2(self.shape)

    def contains(self, lon: Any, lat: Any) -> NDArray[np.bool_]:
        shapely.prepare(self.shape)
        return np.asarray(shapely.intersects_xy(self.shape, (lon + 180) % 360 - 180, lat))

    def touches(self, shape: Any) -> bool:
        shapely.prepare(self.shape)
        return bool(self.shape.intersects(shape))

    def around(self, grid: Grid, shape: tuple[int, int]) -> "Area":
        """Only its part on and near an image."""
        lon, lat = grid.mesh(*(np.linspace(0, size, 33) for size in shape))
        lon = lon[16, 16] + (lon - lon[16, 16] + 180) % 360 - 180
        west, east = lon.min() - _MARGIN_DEG, lon.max() + _MARGIN_DEG
        south, north = lat.min() - _MARGIN_DEG, lat.max() + _MARGIN_DEG
        if east - west > 180:  # A pole lies within the image.
            west, east, south, north = (-180, 180, south, 90) if south > 0 else (-180, 180, -90, north)
        boxes = [shapely.box(west + turn, south, east + turn, north) for turn in (-360, 0, 360)]
        return Area(self.name, polygons_of(shapely.intersection(self.shape, boxes)))

    def edge_points(self, step_m: float) -> tuple[Floats, Floats]:
        """Longitudes and latitudes along its outlines, at most that far apart."""
        lon, lat = shapely.get_coordinates(shapely.segmentize(self.shape, step_m / 112_000)).T
        return lon, lat


def polygons_of(shapes: Any) -> Any:
    """The union of whatever polygons the shapes hold."""
    parts = parts_of(repaired(parts_of(shapes)))
    return shapely.MultiPolygon(list(parts_of(shapely.union_all(parts[shapely.area(parts) > 0]))))


def area_km2(polygons: Any) -> float:
    """On the WGS 84 ellipsoid. Edges are straight in longitude and latitude, as in GeoJSON."""
    parts, ellipsoid = shapely.orient_polygons(densified(parts_of(polygons))), Geod(ellps="WGS84")
    return float(sum(abs(ellipsoid.geometry_area_perimeter(part)[0]) for part in parts) / 1e6)


def cut_at_180(shape: Any) -> Any:
    """The polygons of a shape in longitude and latitude, which may have been drawn across 180°."""
    return polygons_of(in_degrees(np.array([shape], object), _unchanged()))


def _cut(shape: Any) -> Any:
    if misplaced([shape], _unchanged()).size:
        raise UsageError("--area: its coordinates are not degrees. Give longitude and latitude.")
    return cut_at_180(shape)


def _unchanged() -> Transformer:
    return Transformer.from_crs("EPSG:4326", "EPSG:4326", always_xy=True)
