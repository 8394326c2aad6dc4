"""xarray's DataArrays and Datasets, known by their attributes so that xarray need not be imported."""

import re
from collections.abc import Hashable, Iterator, Mapping
from itertools import product
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.decoding.conventions import polarisation_in, time_in
from seaglint.readers.formats.xarray.cf_grid import Dims, image_dims, locator, north_up
from seaglint.readers.limits import MAX_BLOCK_ROW_BYTES
from seaglint.readers.raster import Channel, Raster, Read, buffered

MAX_CHANNELS = 20_000
_BAND_DIMS = re.compile("band|pol|chan|variable|rgb|colou?r", re.IGNORECASE)
_MADE_UP = re.compile(r"|__xarray.*|stackstac.*|band_?(data|\d+)", re.IGNORECASE)


class DataArray(Protocol):
    @property
    def dims(self) -> Any: ...
    @property
    def coords(self) -> Any: ...
    @property
    def attrs(self) -> Any: ...


def is_data_array(source: object) -> bool:
    return all(hasattr(type(source), name) for name in ("dims", "coords", "isel"))


def split_passes(source: Any) -> list[tuple[str | None, Any]]:
    """The time and the slice of each pass that a stack holds."""
    dataset = _as_dataset(source)
    try:
        image = image_dims(dataset)
    except SeaglintError:
        return [(None, source)]
    images = [one for one in dataset.values() if set(image) <= set(one.dims)]
    dims = [
        dim
        for dim in max(images, key=lambda one: one.ndim).dims
        if dim not in image and _holds_passes(dataset, dim)
    ]
    steps = product(*(range(dataset.sizes[dim]) for dim in dims))
    passes = [source.isel(dict(zip(dims, step, strict=True))) for step in steps]
    return [(time_in("", _time(one)), one) for one in passes] or [(None, source)]


def xarray_raster(source: Any) -> Raster:
    """A channel for each variable at each step along its other dimensions, with north up."""
    dataset = _as_dataset(source)
    image = image_dims(dataset)
    others = [
        name
        for name, one in dataset.items()
        if not set(image) <= set(one.dims) or one.dtype.kind not in "buifc"
    ]
    dataset = north_up(dataset.set_coords(others), image)
    if sum(one.size for one in dataset.values()) > MAX_CHANNELS * np.prod([dataset.sizes[d] for d in image]):
        raise SeaglintError(f"it holds over {MAX_CHANNELS:,} images. Split it by date.")
    channels = [channel for variable in dataset.values() for channel in _channels(dataset, variable, image)]
    if not channels:
        raise SeaglintError("it holds no pixels. Check how it was cut.")
    return Raster(channels, _tags(dataset.attrs))


def _as_dataset(source: Any) -> Any:
    if hasattr(source, "data_vars"):
        return source
    # A variable may not share its name with a coordinate.
    return source.to_dataset(name="" if source.name is None or source.name in source.coords else source.name)


def _channels(dataset: Any, variable: Any, image: Dims) -> Iterator[Channel]:
    dims = [dim for dim in variable.dims if dim not in image]
    passes = [dim for dim in dims if _holds_passes(dataset, dim)]
    attrs, shape = variable.attrs, (variable.sizes[image[0]], variable.sizes[image[1]])
    fills = (attrs.get(key) for key in ("_FillValue", "missing_value", "nodata"))
    nodata = next((float(np.ravel(fill)[0]) for fill in fills if fill is not None), None)
    scale, offset = float(attrs.get("scale_factor", 1)), float(attrs.get("add_offset", 0))
    locate, epochs = locator(dataset, variable, image), dict[tuple[int, ...], int]()
    for step in product(*(range(variable.sizes[dim]) for dim in dims)):
        plane = variable.isel(at := dict(zip(dims, step, strict=True)))
        name, tags = _name(plane, at), _tags(attrs) | _time(plane)
        epoch = epochs.setdefault(tuple(at[dim] for dim in passes), len(epochs))
        read = _reader(plane.variable, image, shape)
        yield Channel(name, shape, plane.dtype, read, locate, tags, scale, offset, nodata, epoch)


def _reader(plane: Any, image: Dims, shape: tuple[int, int]) -> Read:
    def read(rows: slice, columns: slice) -> NDArray[Any]:
        return np.asarray(plane.isel({image[0]: rows, image[1]: columns}).transpose(*image))

    # A file's chunk is decompressed whole, however few of its rows are asked for.
    chunk_rows = plane.encoding.get("preferred_chunks", {}).get(image[0], 1)
    chunk_rows = min(chunk_rows, MAX_BLOCK_ROW_BYTES // 4 // (shape[1] * plane.dtype.itemsize))
    return buffered(read, shape, chunk_rows) if chunk_rows > 1 else read


def _name(plane: Any, at: Mapping[Hashable, int]) -> str:
    """The variable's name, unless a library made it up, with the labels of its band and its pass."""
    words = [] if _MADE_UP.fullmatch(str(plane.name)) else [str(plane.name)]
    titles = plane.attrs.get("long_name", "")
    if isinstance(titles, tuple | list):
        # rioxarray keeps the names of all bands in one attribute, and numbers them from 1.
        numbered = "band" in plane.coords and plane["band"].dtype.kind == "i"
        index = int(plane["band"]) - 1 if numbered else next(iter(at.values()), 0)
        words += titles[index : index + 1]
    elif not words and not str(titles).startswith("GDAL"):
        words.append(str(titles))
    for name, one in plane.coords.items():
        is_label = name in at or _BAND_DIMS.match(str(name)) or name in ("time", "date")
        if is_label and not one.ndim and one.dtype.kind in "OSU" and not _is_time(one):
            words.append(str(one.values.astype(str)))
    return " ".join(words).strip()


def _holds_passes(dataset: Any, dim: Hashable) -> bool:
    """Whether steps along a dimension are separate images, and not the bands of one."""
    labels = [str(label) for label in dataset[dim].values.astype(str)[:2]]
    if any(map(polarisation_in, labels)):
        return False
    return len(set(map(time_in, labels))) > 1 or not _BAND_DIMS.search(str(dim))


def _is_time(coordinate: Any) -> bool:
    return bool(
        coordinate.dtype.kind == "M"
        or (coordinate.dtype.kind == "O" and coordinate.size and hasattr(coordinate.values.flat[0], "year"))
    )


def _time(plane: Any) -> dict[str, str]:
    times = [name for name, one in plane.coords.items() if one.ndim <= 1 and _is_time(one)]
    if not times:
        return {}
    first = plane[min(times, key=lambda name: name != "time")].values.flat[0]
    return {"time": str(first.astype("datetime64[s]") if isinstance(first, np.datetime64) else first)}


def _tags(attrs: Mapping[Hashable, Any]) -> dict[str, str]:
    return {str(key).lower(): str(value) for key, value in attrs.items() if np.isscalar(value)}
