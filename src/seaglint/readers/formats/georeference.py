"""A raster's position and pixel size, from a transform, control points or coordinates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from seaglint.errors import SeaglintError
from seaglint.readers.band import Spacing
from seaglint.readers.geolocation import Floats, Grid, to_vectors
from seaglint.readers.raster import Position

NODES = 65
_MOST_SCATTERED_GCPS = 1000
_MISPLACED = "its georeferencing does not place it on the Earth. Check its CRS, and export it again."


def from_transform(shape: tuple[int, int], transform: Sequence[float], crs: str) -> Position:
    rows, columns = (np.linspace(0, size, NODES) for size in shape)
    a, b, c, d, e, f = transform
    x, y = a * columns + b * rows[:, None] + c, d * columns + e * rows[:, None] + f
    grid = Grid.of(rows, columns, *_lonlat(crs, x, y))
    middles = (rows[1:] + rows[:-1]) / 2
    return grid, _checked(Spacing(middles, *grid.spacing_m(middles, np.full_like(middles, shape[1] / 2))))


def from_points(shape: tuple[int, int], points: Floats, crs: str) -> Position:
    """Each of `points` is a row, a column, x and y."""
    rows, columns = (np.linspace(0, size, NODES) for size in shape)
    row, column, x, y = points[np.isfinite(points).all(1)].T
    grid = _interpolated(row, column, to_vectors(*_lonlat(crs, x, y)), rows, columns)
    # The median, since points on terrain are displaced.
    down, across = grid.spacing_m(*np.meshgrid(rows, columns))
    return grid, _checked(Spacing.even(float(np.median(down)), float(np.median(across))))


def looks_like_degrees(transform: Sequence[float]) -> bool:
    """Whether a transform with no CRS can only be in longitude and latitude."""
    a, b, x, d, e, y = transform
    return abs(x) <= 360 and abs(y) <= 90 and 0 < max(map(abs, (a, b, d, e))) < 0.02


def _checked(spacing: Spacing) -> Spacing:
    if not (np.array([spacing.down_m, spacing.across_m]) > 0.01).all():
        raise SeaglintError(_MISPLACED)
    return spacing


@lru_cache(64)
def _to_lonlat(crs: str) -> Any:
    from pyproj import Transformer

    return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def _lonlat(crs: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    from pyproj.exceptions import ProjError

    try:
        lon, lat = _to_lonlat(crs).transform(x, y)
    except ProjError as error:
        raise SeaglintError(_MISPLACED) from error
    if not (lon.size >= 3 and np.isfinite(lon).all() and (np.abs(lat) <= 90).all()):
        raise SeaglintError(_MISPLACED)
    return lon, lat


def _interpolated(row: Floats, column: Floats, vectors: Floats, rows: Floats, columns: Floats) -> Grid:
    """A lattice of points is used as it is, scattered ones get a spline. An affine is kilometres out."""
    known, first = np.unique(np.column_stack([row, column]), axis=0, return_index=True)
    own_rows, own_columns, vectors = np.unique(row), np.unique(column), vectors[first]
    if min(len(own_rows), len(own_columns)) > 1 and len(known) == len(own_rows) * len(own_columns):
        return Grid(own_rows, own_columns, vectors.reshape(len(own_rows), len(own_columns), 3))
    from scipy.interpolate import RBFInterpolator

    some = np.random.default_rng(0).permutation(len(known))[:_MOST_SCATTERED_GCPS]
    try:
        spline = RBFInterpolator(known[some], vectors[some])
    except ValueError as error:
        raise SeaglintError(_MISPLACED) from error
    nodes = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)
    return Grid(rows, columns, spline(nodes.reshape(-1, 2)).reshape(len(rows), len(columns), 3))
