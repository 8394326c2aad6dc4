"""A dataset's images: a channel for each variable at each step along its other dimensions."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.decoding.conventions import polarisation_in, time_in
from seaglint.readers.formats.cf.grid import Dims, image_dims, locator, north_up
from seaglint.readers.formats.cf.variable import Dataset, Variable
from seaglint.readers.limits import MAX_BLOCK_ROW_BYTES
from seaglint.readers.raster import Channel, Raster, Read, buffered

MAX_CHANNELS = 20_000
_BAND_DIMS = re.compile("band|pol|chan|variable|rgb|colou?r", re.IGNORECASE)
_MADE_UP = re.compile(r"|__xarray.*|stackstac.*|band_?(data|\d+)", re.IGNORECASE)


def cf_raster(dataset: Dataset) -> Raster:
    """With north up."""
    image = image_dims(dataset)
    dataset = north_up(dataset, image)
    stacks = [one for one in dataset.data if set(image) <= set(one.dims) and one.dtype.kind in "buifc"]
    if sum(one.select(dict.fromkeys(image, 0)).size for one in stacks) > MAX_CHANNELS:
        raise SeaglintError(f"it holds over {MAX_CHANNELS:,} images. Split it by date.")
    others = [one for one in dataset.variables.values() if one not in stacks]
    channels = [channel for stack in stacks for channel in _channels(dataset, stack, others, image)]
    if not channels:
        raise SeaglintError("it holds no pixels. Check how it was cut.")
    return Raster(channels, _tags(dataset.attrs))


def holds_passes(dataset: Dataset, dim: Hashable) -> bool:
    """Whether steps along a dimension are separate images, and not the bands of one."""
    axis = dataset.variables.get(str(dim))
    labels = [str(label) for label in axis.values().astype(str).ravel()[:2]] if axis else []
    if any(map(polarisation_in, labels)):
        return False
    return len(set(map(time_in, labels))) > 1 or not _BAND_DIMS.search(str(dim))


def time_of(coordinates: Sequence[Variable]) -> dict[str, str]:
    """As a tag."""
    if not (times := [one for one in coordinates if len(one.dims) <= 1 and _is_time(one)]):
        return {}
    first = min(times, key=lambda one: one.name != "time").values().flat[0]
    return {"time": str(first.astype("datetime64[s]") if isinstance(first, np.datetime64) else first)}


def _channels(
    dataset: Dataset, stack: Variable, others: Sequence[Variable], image: Dims
) -> Iterator[Channel]:
    dims = [dim for dim in stack.dims if dim not in image]
    passes = [dim for dim in dims if holds_passes(dataset, dim)]
    attrs, shape = stack.attrs, (stack.sizes[image[0]], stack.sizes[image[1]])
    fills = (attrs.get(key) for key in ("_FillValue", "missing_value", "nodata"))
    nodata = next((float(np.ravel(fill)[0]) for fill in fills if fill is not None), None)
    scale, offset = float(attrs.get("scale_factor", 1)), float(attrs.get("add_offset", 0))
    locate, epochs = locator(dataset, stack, image), dict[tuple[int, ...], int]()
    for step in product(*(range(stack.sizes[dim]) for dim in dims)):
        plane = stack.select(at := dict(zip(dims, step, strict=True)))
        coordinates = [one.select(at) for one in others if set(one.dims) <= set(stack.dims)]
        name, tags = _name(plane, coordinates, at), _tags(attrs) | time_of(coordinates)
        epoch = epochs.setdefault(tuple(at[dim] for dim in passes), len(epochs))
        read = _reader(plane, image, shape)
        yield Channel(name, shape, plane.dtype, read, locate, tags, scale, offset, nodata, epoch)


def _reader(plane: Variable, image: Dims, shape: tuple[int, int]) -> Read:
    def read(rows: slice, columns: slice) -> NDArray[Any]:
        return plane.select({image[0]: rows, image[1]: columns}).values(*image)

    # A file's chunk is decompressed whole, however few of its rows are asked for.
    most_rows = MAX_BLOCK_ROW_BYTES // 4 // (shape[1] * plane.dtype.itemsize)
    chunk_rows = min(plane.chunks.get(image[0], 1), most_rows)
    return buffered(read, shape, chunk_rows) if chunk_rows > 1 else read


def _name(plane: Variable, coordinates: Sequence[Variable], at: Mapping[Hashable, int]) -> str:
    """The variable's name, unless a library made it up, with the labels of its band and its pass."""
    words = [] if _MADE_UP.fullmatch(plane.name) else [plane.name]
    titles = plane.attrs.get("long_name", "")
    if isinstance(titles, tuple | list):
        # rioxarray keeps the names of all bands in one attribute, and numbers them from 1.
        numbers = (
            int(one.values()) - 1 for one in coordinates if one.name == "band" and one.dtype.kind == "i"
        )
        index = next(numbers, next(iter(at.values()), 0))
        words += titles[index : index + 1]
    elif not words and not str(titles).startswith("GDAL"):
        words.append(str(titles))
    for one in coordinates:
        is_label = one.name in at or _BAND_DIMS.match(one.name) or one.name in ("time", "date")
        if is_label and not one.dims and one.dtype.kind in "OSU" and not _is_time(one):
            words.append(str(one.values().astype(str)))
    return " ".join(words).strip()


def _is_time(coordinate: Variable) -> bool:
    kind = coordinate.dtype.kind
    return bool(coordinate.size) and (
        kind == "M" or (kind == "O" and hasattr(coordinate.values().flat[0], "year"))
    )


def _tags(attrs: Mapping[Hashable, Any]) -> dict[str, str]:
    return {str(key).lower(): str(value) for key, value in attrs.items() if np.isscalar(value)}
