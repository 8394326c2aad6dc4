"""A raster's position and pixel size, from its map projection or its ground control points."""

from typing import Any

import numpy as np
from pyproj import Transformer
from pyproj.exceptions import ProjError

from seaglint.errors import SeaglintError
from seaglint.readers.band import Spacing
from seaglint.readers.geolocation import Floats, Grid, to_vectors

_NODES = 65
_MOST_SCATTERED_GCPS = 1000
_MISPLACED = "its georeferencing does not place it on the Earth. Check its CRS, and export it again."


def georeference(source: Any) -> tuple[Grid, Spacing]:
    rows, columns = np.linspace(0, source.height, _NODES), np.linspace(0, source.width, _NODES)
    gcps, gcp_crs = source.gcps
    if source.crs and not source.transform.is_identity:
        a, b, c, d, e, f = source.transform[:6]
        x, y = a * columns + b * rows[:, None] + c, d * columns + e * rows[:, None] + f
        grid = Grid.of(rows, columns, *_lonlat(source.crs, x, y))
        middles = (rows[1:] + rows[:-1]) / 2
        spacing = Spacing(middles, *grid.spacing_m(middles, np.full_like(middles, source.width / 2)))
    elif len(gcps) >= 3:
        row, column, x, y = np.array([(p.row, p.col, p.x, p.y) for p in gcps]).T
        grid = _from_points(row, column, to_vectors(*_lonlat(gcp_crs or "EPSG:4326", x, y)), rows, columns)
        # The median, since points on terrain are displaced.
        down, across = grid.spacing_m(*np.meshgrid(rows, columns))
        spacing = Spacing.even(float(np.median(down)), float(np.median(across)))
    else:
        raise SeaglintError(
            "it has no CRS with a transform, and no ground control points, so it cannot be mapped. "
            "Export it with its georeferencing, or give it to `seaglint predict` as a chip."
        )
    if not (np.array([spacing.down_m, spacing.across_m]) > 0.01).all():
        raise SeaglintError(_MISPLACED)
    return grid, spacing


def _lonlat(crs: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    try:
        lon, lat = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    except ProjError as error:
        raise SeaglintError(_MISPLACED) from error
    if not (np.isfinite(lon).all() and (np.abs(lat) <= 90).all()):
        raise SeaglintError(_MISPLACED)
    return lon, lat


def _from_points(row: Floats, column: Floats, vectors: Floats, rows: Floats, columns: Floats) -> Grid:
    """A lattice of points is used as it is, scattered ones get a spline. An affine is kilometres out."""
    places, first = np.unique(np.column_stack([row, column]), axis=0, return_index=True)
    own_rows, own_columns, vectors = np.unique(row), np.unique(column), vectors[first]
    if min(len(own_rows), len(own_columns)) > 1 and len(places) == len(own_rows) * len(own_columns):
        return Grid(own_rows, own_columns, vectors.reshape(len(own_rows), len(own_columns), 3))
    from scipy.interpolate import RBFInterpolator

    some = np.random.default_rng(0).permutation(len(places))[:_MOST_SCATTERED_GCPS]
    try:
        spline = RBFInterpolator(places[some], vectors[some])
    except ValueError as error:
        raise SeaglintError(_MISPLACED) from error
    nodes = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)
    return Grid(rows, columns, spline(nodes.reshape(-1, 2)).reshape(len(rows), len(columns), 3))
