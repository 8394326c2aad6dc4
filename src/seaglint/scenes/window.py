"""Which part of a scene is read for a box or an area, and which of its cells lie in that."""

from typing import Any

import numpy as np

from seaglint.errors import SeaglintError
from seaglint.readers.band import Band
from seaglint.readers.geolocation import Floats, Grid
from seaglint.scenes.box import Box, in_box
from seaglint.scenes.multilook import Mask
from seaglint.scenes.options import SceneOptions

Bounds = list[tuple[float, float]]
"""The lowest and the highest of the source's rows, and of its columns."""
_EDGE_STEP_M = 200


class NoSea(SeaglintError):
    """The scene was read, and holds no sea to look at."""


def wanted_bounds(band: Band, options: SceneOptions) -> Bounds:
    if options.area:
        lon, lat = options.area.around(band.grid, band.shape).edge_points(_EDGE_STEP_M)
    elif options.bbox:
        lon, lat = _points_in(options.bbox)
    else:
        return [(0.0, float(size)) for size in band.shape]
    # Those points catch an area finer than the lattice, and the lattice one larger than the scene.
    lattice = [np.linspace(0, size, 257) for size in band.shape]
    nodes = np.array(np.meshgrid(*lattice, indexing="ij"))[:, _wanted(*band.grid.mesh(*lattice), options)]
    rows, columns = np.hstack([nodes, band.grid.locate(lon, lat)])
    within = (rows >= 0) & (rows <= band.shape[0]) & (columns >= 0) & (columns <= band.shape[1])
    if not within.any():
        raise outside(options)
    return [(float(at[within].min()), float(at[within].max())) for at in (rows, columns)]


def cells_inside(grid: Grid, shape: tuple[int, int], options: SceneOptions) -> Mask:
    """`grid` counts in cells. The cells on an area's edge belong to it, so that no area is too narrow."""
    if not (options.area or options.bbox):
        return np.ones(shape, bool)
    inside = _wanted(*grid.mesh(np.arange(shape[0]) + 0.5, np.arange(shape[1]) + 0.5), options)
    if options.area:
        edge = np.column_stack(grid.locate(*options.area.around(grid, shape).edge_points(_EDGE_STEP_M)))
        inside[tuple(edge[((edge >= 0) & (edge < shape)).all(1)].astype(int).T)] = True
    return inside


def outside(options: SceneOptions) -> NoSea:
    if options.area:
        return NoSea("no sea: it lies outside --area. Check that longitude comes before latitude.")
    return NoSea("no sea: it lies outside --bbox. Check the box's order: west,south,east,north.")


def _wanted(lon: Any, lat: Any, options: SceneOptions) -> Mask:
    if options.bbox:
        return np.asarray(in_box(lon, lat, options.bbox))
    return np.asarray(options.area.contains(lon, lat))


def _points_in(bbox: Box) -> tuple[Floats, Floats]:
    west, south, east, north = bbox
    shares = np.linspace(0, 1, 65)
    lon, lat = np.meshgrid(west + shares * ((east - west) % 360 or 360), south + shares * (north - south))
    return lon.ravel(), lat.ravel()
