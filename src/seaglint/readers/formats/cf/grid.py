"""Where a variable lies, from its coordinates, by the CF conventions and rioxarray's."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.formats.cf.variable import Dataset, Variable
from seaglint.readers.formats.georeference import NODES, from_points, from_transform, looks_like_degrees
from seaglint.readers.raster import Position

Dims = tuple[Hashable, Hashable]
# An axis is known by its name, its standard_name, its units or its `axis`, in lower case.
_LON = {"lon", "long", "longitude", "nav_lon", "degrees_east", "degree_east", "degrees_e"}
_LAT = {"lat", "latitude", "nav_lat", "degrees_north", "degree_north", "degrees_n"}
_X = {"x", "xc", "easting", "projection_x_coordinate", "rlon", "grid_longitude"}
_Y = {"y", "yc", "northing", "projection_y_coordinate", "rlat", "grid_latitude"}


def image_dims(dataset: Dataset) -> Dims:
    """The dimensions of the rows and the columns."""
    images = [one for one in dataset.data if len(one.dims) >= 2 and one.size and one.dtype.kind in "buifc"]
    if not images:
        raise SeaglintError("it holds no variable with rows and columns. Give an image or a stack of them.")
    largest = max(images, key=lambda one: one.size)
    for names in ((_Y, _X), (_LAT, _LON)):
        y, x = (_find(dataset, one, set(largest.dims)) for one in names)
        if y is not None and x is not None and len(dims := tuple(dict.fromkeys((*y.dims, *x.dims)))) == 2:
            return dims[0], dims[1]
    if {"y", "x"} <= set(largest.dims):
        return "y", "x"
    # Bands come first or last, and are few. Passes come first, and may be many.
    *first, last = largest.dims
    dims = tuple(first) if len(first) > 1 and largest.sizes[last] <= 4 else largest.dims
    return dims[-2], dims[-1]


def north_up(dataset: Dataset, image: Dims) -> Dataset:
    """With y falling and x rising, also where longitudes wrap around within the image."""
    for dim, names, sign in zip(image, (_Y | _LAT, _X | _LON), (-1, 1), strict=True):
        axis = _find(dataset, names, {dim})
        # Without a position, y counts rows from the top.
        if axis is not None and axis.dtype.kind in "fi" and _is_placed(dataset, image):
            order = np.argsort(sign * _unwrapped(axis), kind="stable")
            steps = set(np.diff(order))
            dataset = dataset.select(
                {dim: slice(None, None, int(steps.pop())) if steps in ({1}, {-1}) else order}
            )
    return dataset


def locator(dataset: Dataset, variable: Variable, image: Dims) -> Callable[[], Position] | None:
    """What works out the position of a variable of the dataset, if it has one."""
    shape, crs = (variable.sizes[image[0]], variable.sizes[image[1]]), _crs(dataset, variable)
    for names, known in (((_Y, _X), crs), ((_LAT, _LON), "EPSG:4326"), ((_Y, _X), None)):
        y, x = (_find(dataset, one, set(image)) for one in names)
        if y is None or x is None or min(shape) < 2 or {*y.dims, *x.dims} != set(image):
            continue
        if known or (len(x.dims) == 1 and not crs and looks_like_degrees(_transform(x, y))):
            return partial(_position, shape, image, x, y, known or "EPSG:4326")
    return None


def _is_placed(dataset: Dataset, image: Dims) -> bool:
    return any(locator(dataset, one, image) for one in dataset.data if set(image) <= set(one.dims))


def _position(shape: tuple[int, int], image: Dims, x: Variable, y: Variable, crs: Any) -> Position:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        wkt = (CRS.from_cf(crs) if isinstance(crs, dict) else CRS.from_user_input(crs)).to_wkt()
    except (CRSError, KeyError) as error:
        raise SeaglintError("its CRS is not understood. Export it with a WKT or an EPSG code.") from error
    if (y.dims, x.dims) == (image[:1], image[1:]) and all(map(_is_even, (x, y))):
        return from_transform(shape, _transform(x, y), wkt)
    nodes = {
        dim: np.unique(np.linspace(0, size - 1, NODES).round().astype(int))
        for dim, size in zip(image, shape, strict=True)
    }
    known = np.broadcast_arrays(*(_metres_or_degrees(one.select(nodes), *image) for one in (x, y)))
    centres = np.meshgrid(*(at + 0.5 for at in nodes.values()), indexing="ij")
    return from_points(shape, np.stack([*centres, *known], -1).reshape(-1, 4), wkt)


def _transform(x: Variable, y: Variable) -> tuple[float, ...]:
    """From the first and last pixels' centres to the image's outer corner."""
    (left, right), (top, bottom) = (_unwrapped(axis)[[0, -1]] for axis in (x, y))
    across, down = (right - left) / (x.size - 1), (bottom - top) / (y.size - 1)
    return across, 0, left - across / 2, 0, down, top - down / 2


def _is_even(axis: Variable) -> bool:
    values = _unwrapped(axis)
    even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return bool(np.abs(values - even).max() < abs(step) / 2)


def _unwrapped(axis: Variable) -> Any:
    values = _metres_or_degrees(axis)
    wraps = np.abs(values).max() <= 360 and np.abs(np.diff(values)).max(initial=0) > 180
    return np.unwrap(values, period=360) if wraps else values


def _metres_or_degrees(axis: Variable, *dims: Hashable) -> NDArray[np.float64]:
    in_km = str(axis.attrs.get("units")).startswith(("km", "kilomet"))
    return np.asarray(axis.values(*dims), np.float64) * (1000.0 if in_km else 1.0)


def _find(dataset: Dataset, names: set[str], dims: set[Hashable]) -> Variable | None:
    """The numeric coordinate or variable on some of `dims` that goes by one of `names`."""
    for name, one in dataset.variables.items():
        said = {str(word).lower() for word in (name, *map(one.attrs.get, ("standard_name", "units")))}
        if said & names and len(one.dims) in (1, 2) and set(one.dims) <= dims and one.dtype.kind in "fiu":
            return one
    return None


def _crs(dataset: Dataset, variable: Variable) -> Any:
    """A WKT, a code, or the attributes of a CF grid mapping."""
    named = variable.attrs.get("grid_mapping")
    holders = sorted(dataset.variables.items(), key=lambda item: item[0] != named)
    for attrs in [*(one.attrs for _, one in holders if one.size == 1), variable.attrs, dataset.attrs]:
        for key in ("crs_wkt", "spatial_ref", "crs", "epsg_code", "epsg"):
            if attrs.get(key) is not None:
                return str(attrs[key])
        if "grid_mapping_name" in attrs:
            return dict(attrs)
    return str(dataset.variables["epsg"].values()) if "epsg" in dataset.variables else None
