"""Where places lie among the nodes of a wind file's grid."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pyproj import CRS, Transformer

from seaglint.errors import SeaglintError
from seaglint.readers.formats.cf import grid as cf
from seaglint.readers.geolocation import Floats, to_vectors

if TYPE_CHECKING:
    from xarray import Dataset, Variable

Located = tuple[dict[Hashable, Any], list[Floats]]
"""The nodes to read along each dimension, and each place's fractional row and column among those."""
_LONE_NODE_STEP_DEG = 0.25
"""An axis of one node is taken to have ERA5's spacing."""


@dataclass(frozen=True)
class AxesGrid:
    """A grid with one coordinate along each dimension: latitude and longitude, or y and x in a CRS."""

    dims: cf.Dims
    y: Floats
    x: Floats
    crs: CRS | None = None

    def locate(self, lon: Floats, lat: Floats) -> Located:
        x, y = lon, lat
        if self.crs:
            x, y = Transformer.from_crs("EPSG:4326", self.crs, always_xy=True).transform(lon, lat)
        rows = _along_axis(self.y, y, periodic=False)
        columns = _along_axis(self.x, x, periodic=not self.crs or self.crs.is_geographic)
        if rows is None or columns is None:
            extent = f"{self.x.min():g} to {self.x.max():g}° E and {self.y.min():g} to {self.y.max():g}° N"
            raise _not_covered(lon, lat, "covers only part of the Earth" if self.crs else f"covers {extent}")
        return {self.dims[0]: rows[0], self.dims[1]: columns[0]}, [rows[1], columns[1]]


@dataclass(frozen=True)
class CurvilinearGrid:
    """A grid with a latitude and a longitude for each node, as regional models have."""

    dims: cf.Dims
    lat: "Variable"
    lon: "Variable"

    def locate(self, lon: Floats, lat: Floats) -> Located:
        from scipy.spatial import KDTree

        nodes = to_vectors(cf.metres_or_degrees(self.lon), cf.metres_or_degrees(self.lat))
        places = to_vectors(lon, lat)
        known = np.argwhere(np.isfinite(nodes).all(-1))
        nearest = known[KDTree(nodes[*known.T], balanced_tree=False).query(places)[1]]
        # The grid is taken as linear around each place's nearest node.
        used, owners = np.unique(np.ravel_multi_index(nearest.T, nodes.shape[:2]), return_inverse=True)
        slopes = np.stack([np.gradient(nodes, axis=axis).reshape(-1, 3)[used] for axis in (0, 1)], -1)
        to_steps = np.linalg.pinv(np.nan_to_num(slopes))[owners]
        offsets = places - nodes[*nearest.T]
        steps = np.einsum("nij,nj->ni", to_steps, offsets)
        spacing = np.linalg.norm(slopes, axis=1).max(-1)[owners]
        if (np.abs(steps) > 1).any() or (np.linalg.norm(offsets, axis=-1) > 2 * spacing).any():
            raise _not_covered(lon, lat, "covers only part of the Earth")
        first, last = np.maximum(nearest.min(0) - 1, 0), nearest.max(0) + 1
        window = {dim: slice(int(first[axis]), int(last[axis]) + 1) for axis, dim in enumerate(self.dims)}
        return window, list((nearest + steps - first).T)


WindGrid = AxesGrid | CurvilinearGrid


def wind_grid(dataset: "Dataset", wind: "Variable") -> WindGrid:
    """The grid of the variable `wind`."""
    # WRF repeats its latitudes and longitudes at every time.
    first_step = dataset.isel(dict.fromkeys(wind.dims[:-2], 0))
    for source in (dataset, first_step):
        lat, lon = (cf.find_axis(source, names, wind.dims) for names in (cf.LAT, cf.LON))
        if lat is None or lon is None:
            continue
        if lat.ndim == lon.ndim == 1 and lat.dims != lon.dims:
            return AxesGrid((lat.dims[0], lon.dims[0]), cf.metres_or_degrees(lat), cf.metres_or_degrees(lon))
        if lat.ndim == 2 and lat.dims == lon.dims and min(lat.shape) > 1:
            return CurvilinearGrid((lat.dims[0], lat.dims[1]), lat, lon)
    y, x = (cf.find_axis(dataset, names, wind.dims) for names in (cf.Y, cf.X))
    crs = cf.stated_crs(dataset, wind)
    if y is None or x is None or not crs or (y.ndim, x.ndim) != (1, 1) or y.dims == x.dims:
        raise SeaglintError(
            "it lies on no grid of latitude and longitude, or of x and y with a CRS. "
            "Download it as a grid that covers the scene, with its coordinates."
        )
    dims = (y.dims[0], x.dims[0])
    return AxesGrid(dims, cf.metres_or_degrees(y), cf.metres_or_degrees(x), CRS(cf.crs_wkt(crs)))


def _along_axis(nodes: Floats, places: Floats, periodic: bool) -> tuple[Any, Floats] | None:
    """The nodes needed, in order, and each place's position among them. None if a place lies beyond."""
    if not np.isfinite(places).all():
        return None
    if periodic:
        nodes, places = ((degrees - places[0] + 180) % 360 for degrees in (nodes, places))
    nodes, order = np.unique(nodes, return_index=True)
    step = np.quantile(np.diff(nodes), 0.5, method="lower") if len(nodes) > 1 else _LONE_NODE_STEP_DEG
    near = (nodes >= places.min() - 2 * step) & (nodes <= places.max() + 2 * step)
    if not near.any():
        return None
    position = np.interp(places, nodes[near], np.arange(near.sum()))
    beyond = np.abs(nodes[near][position.round().astype(int)] - places) > step
    return None if beyond.any() else (order[near], position)


def _not_covered(lon: Floats, lat: Floats, covered: str) -> SeaglintError:
    return SeaglintError(
        f"it {covered}, and not all the sea around {lon[len(lon) // 2]:.1f}° E, {lat[len(lat) // 2]:.1f}° N. "
        "Download a larger area, or scan less with --bbox."
    )
