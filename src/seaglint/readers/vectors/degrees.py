"""Shapes in any CRS or longitude range, as RFC 7946 has them: from -180° to 180°, and cut there."""

from typing import Any

import numpy as np
import shapely
from pyproj import Transformer
from shapely.affinity import translate

_LONGEST_EDGE_M, _LONGEST_EDGE_DEG, _MOST_NEW_VERTICES = 5000, 0.05, 2000
_JUMP_DEG = 330
"""An edge that spans more longitude than this was drawn across 180° (or 0°), and not around the globe."""


def misplaced(shapes: Any, to_degrees: Transformer) -> Any:
    """The indices of the shapes with a vertex that is nowhere on the Earth."""
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    return owners[~(np.abs(np.column_stack(to_degrees.transform(*points.T))) <= (540, 90)).all(1)]


def in_degrees(shapes: Any, to_degrees: Transformer) -> Any:
    """Long edges get more vertices, because one that is straight in its CRS is curved on a scene."""
    projected = to_degrees.source_crs is not None and to_degrees.source_crs.is_projected
    if projected:
        shapes = densified(shapes, _LONGEST_EDGE_M)
    shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    west, _, east, _ = shapely.bounds(shapes).reshape(-1, 4).T
    for index in np.flatnonzero((west < -180) | (east > 180) | (east - west > 180)):
        whole = [_unwrapped(part, 180 if projected else _JUMP_DEG) for part in parts_of(shapes[index])]
        pieces = [piece for part in whole for piece in _cut(part)]
        shapes[index] = pieces[0] if len(pieces) == 1 else shapely.GeometryCollection(pieces)
    return densified(shapes)


def parts_of(shapes: Any) -> Any:
    """The single points, lines and polygons, however deeply they are collected."""
    parts = shapely.get_parts(shapes)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return parts[~shapely.is_empty(parts)]


def densified(shapes: Any, longest: float = _LONGEST_EDGE_DEG) -> Any:
    shapes, lengths = shapes.copy(), np.nan_to_num(shapely.length(shapes))
    # GEOS repairs a polygon that crosses itself as it adds vertices, by dropping one of its loops.
    invalid = (lengths > 0) & ~shapely.is_valid(shapes)
    shapes[invalid] = repaired(shapes[invalid])
    long = lengths > longest
    shapes[long] = shapely.segmentize(shapes[long], np.maximum(longest, lengths[long] / _MOST_NEW_VERTICES))
    return shapes


def repaired(shapes: Any) -> Any:
    """Valid shapes that cover all that was drawn: overlapping parts are joined, and no loop is lost."""
    return shapely.make_valid(shapes, method="structure")


def _unwrapped(part: Any, jump: float) -> Any:
    """The part with longitudes that run on past 180°."""
    if part.geom_type != "Polygon":
        return shapely.transform(part, lambda xy: np.c_[np.unwrap(xy[:, 0], jump, period=360), xy[:, 1]])
    shell, *holes = (_enclosed(ring, jump) for ring in shapely.get_rings(part))
    moved = [translate(hole, turn) for hole in holes for turn in (-360, 0, 360)]
    return shell.difference(shapely.union_all(moved))


def _enclosed(ring: Any, jump: float) -> Any:
    lon, lat = shapely.get_coordinates(ring).T
    running = np.unwrap(lon, jump, period=360)
    around_a_pole = abs(running[-1] - running[0]) > 180
    # An edge from -180° to 180° is that of a belt or a cap, and does go around the globe.
    if np.isclose(np.abs(np.diff(lon)), 360).any() and (around_a_pole or np.ptp(running) < 1e-6):
        running = lon
    elif around_a_pole:
        running, lat = np.r_[running, running[-1], running[0]], np.r_[lat, [np.copysign(90, lat.mean())] * 2]
    return repaired(shapely.Polygon(np.c_[running, lat]))


def _cut(part: Any) -> list[Any]:
    world, kind = shapely.box(-180, -90, 180, 90), shapely.get_dimensions(part)
    pieces = parts_of([world.intersection(translate(part, turn)) for turn in range(-720, 721, 360)])
    return list(pieces[shapely.get_dimensions(pieces) == kind][: 1 if kind == 0 else None])
