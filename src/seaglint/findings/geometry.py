"""Shapes on the Earth, in longitude and latitude. They are wound as RFC 7946 asks, and cut at 180°."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pydantic import PlainSerializer, PlainValidator
from shapely.affinity import translate

from seaglint.readers.geolocation import EARTH_RADIUS_M, Floats, Grid, to_lonlat, to_vectors

Geometry = Annotated[
    Any, PlainValidator(shapely.from_wkb), PlainSerializer(lambda shape: shapely.to_wkb(shape, hex=True))
]
"""A Shapely geometry. It is stored as well-known binary, in hexadecimal."""
LonLat = tuple[float, float]
DECIMALS = 6
SAME_IOU = 0.5
"""Two outlines that overlap this well, as intersection over union, are of the same thing."""


class TangentPlane:
    """The plane that touches the Earth at a place, in metres. It has no seam at 180° and no pole."""

    def __init__(self, lon: float, lat: float) -> None:
        self.up, *axes = to_vectors([lon, lon + 90, lon], [lat, 0, lat + 90])
        self.axes = np.array(axes)

    @classmethod
    def at(cls, shape: Geometry) -> Self:
        return cls(*shapely.get_coordinates(shape)[0])

    def project(self, lonlat: ArrayLike) -> Floats:
        vectors = to_vectors(*np.transpose(lonlat))
        # Stereographic, so that the far side of the Earth does not fold onto the near.
        scale = 2 * EARTH_RADIUS_M / np.maximum(1 + vectors @ self.up, 1e-9)
        return np.asarray(vectors @ self.axes.T * scale[:, None])

    def lonlat(self, points: Floats) -> tuple[Floats, Floats]:
        height = 1 - (points**2).sum(-1, keepdims=True) / (2 * EARTH_RADIUS_M) ** 2
        return to_lonlat(height * self.up + points @ self.axes / EARTH_RADIUS_M)

    def flattened(self, shapes: Sequence[Geometry]) -> NDArray[Any]:
        """The shapes on this plane, made valid."""
        flat = shapely.transform(np.array(shapes, object), self.project)
        invalid = ~shapely.is_valid(flat)
        flat[invalid] = shapely.make_valid(flat[invalid], method="structure")
        return np.asarray(flat)

    def on_earth(self, flat: Geometry) -> Geometry:
        """A polygon of this plane, in longitude and latitude."""
        return _tidied(shapely.transform([flat], lambda xy: np.column_stack(self.lonlat(xy))))[0]


def on_earth(shapes: Iterable[Geometry], grid: Grid) -> list[Geometry]:
    """Polygons whose x is an image's column and y its row, in longitude and latitude."""
    on_image = np.array(list(shapes), object)
    return _tidied(shapely.transform(on_image, lambda xy: np.column_stack(grid.lonlat(xy[:, 1], xy[:, 0]))))


def line_on_earth(points: Sequence[LonLat]) -> Geometry:
    """A line through positions, in parts if it crosses 180°."""
    line = shapely.LineString(points)
    if line.bounds[2] - line.bounds[0] <= 180:
        return line
    return _rounded(shapely.MultiLineString([part for part in _halves(_eastwards(line)) if part.length]))


def traced(mask: NDArray[np.bool_], top: int, left: int) -> Geometry:
    """The polygons of a mask that starts at this row and column, with x as the column."""
    from rasterio.features import shapes
    from rasterio.transform import Affine

    # Half a pixel's shift, undone below, because rasterio warns of a transform that does nothing.
    found = shapes(mask.astype(np.uint8), mask, transform=Affine.translation(left + 0.5, top))
    parts = [shapely.geometry.shape(part) for part, _ in found]
    return translate(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts), -0.5)


def overlaps(ones: Sequence[Geometry], others: Sequence[Geometry]) -> list[tuple[int, int, float, float]]:
    """For each pair that meets: both indices, their intersection over union, and the first's share in it."""
    if not ones or not others:
        return []
    plane = TangentPlane.at(others[0])
    firsts, seconds = plane.flattened(ones), plane.flattened(others)
    i, j = shapely.STRtree(seconds).query(firsts, "intersects")
    shared, areas = shapely.area(shapely.intersection(firsts[i], seconds[j])), shapely.area(firsts[i])
    iou = shared / (areas + shapely.area(seconds[j]) - shared)
    return list(zip(i.tolist(), j.tolist(), iou.tolist(), (shared / areas).tolist(), strict=True))


def same_outlines(old: Sequence[Geometry], new: Sequence[Geometry]) -> list[int | None]:
    """For each of `old`, the index of the one of `new` that it overlaps best, at SAME_IOU or more."""
    pairs = sorted(overlaps(old, new), key=lambda pair: pair[2])
    best = {first: second for first, second, iou, _ in pairs if iou >= SAME_IOU}
    return [best.get(index) for index in range(len(old))]


def _tidied(shapes: NDArray[Any]) -> list[Geometry]:
    shapes = _rounded(shapes)
    west, _, east, _ = shapely.bounds(shapes).reshape(-1, 4).T
    for index in np.flatnonzero(east - west > 180):
        shapes[index] = _cut(shapes[index])
    for index in np.flatnonzero(~shapely.is_valid(shapes)):
        shapes[index] = _repaired(shapes[index])
    return list(shapely.orient_polygons(shapes))


def _cut(shape: Geometry) -> Geometry:
    return _rounded(
        shapely.MultiPolygon([part for part in _halves(_repaired(_eastwards(shape))) if part.area])
    )


def _eastwards(shape: Geometry) -> Geometry:
    return shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))


def _halves(shape: Geometry) -> NDArray[Any]:
    """The parts on either side of 180°, of a shape whose longitudes run from 0 to 360."""
    eastern = shape.intersection(shapely.box(0, -90, 180, 90))
    western = translate(shape.intersection(shapely.box(180, -90, 360, 90)), -360)
    return np.asarray(shapely.get_parts([eastern, western]))


def _rounded(shapes: Any) -> Any:
    return shapely.transform(shapes, lambda points: points.round(DECIMALS))


def _repaired(shape: Geometry) -> Geometry:
    # Rings that touch at a corner on the image can cross by a hair once rounded.
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)
