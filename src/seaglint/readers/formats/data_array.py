"""xarray's DataArrays and Datasets, known by their attributes so that xarray need not be imported."""

import re
from collections.abc import Hashable, Iterator, Mapping
from itertools import product
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.decoding.conventions import polarisation_in, time_in
from seaglint.readers.formats.cf_grid import image_dims, locator, north_up
from seaglint.readers.limits import MAX_BLOCK_ROW_BYTES
from seaglint.readers.raster import Channel, Raster, buffered

MAX_CHANNELS = 20_000
_BAND_DIMS = re.compile("band|pol|chan|variable|rgb|colou?r", re.IGNORECASE)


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


def _channels(dataset: Any, variable: Any, image: tuple[Hashable, Hashable]) -> Iterator[Channel]:
    dims = [dim for dim in variable.dims if dim not in image]
    attrs, (height, width) = variable.attrs, (variable.sizes[dim] for dim in image)
    passes = [dim for dim in dims if _holds_passes(dataset, dim)]
    chunk_rows = variable.encoding.get("preferred_chunks", {}).get(image[0], 1)
    chunk_rows = min(chunk_rows, max(1, MAX_BLOCK_ROW_BYTES // 4 // (width * variable.dtype.itemsize)))
    epochs: dict[tuple[int, ...], int] = {}
    for step in product(*(range(variable.sizes[dim]) for dim in dims)):
        at = dict(zip(dims, step, strict=True))
        plane = variable.isel(at)

        def read(rows: slice, columns: slice, plane: Any = plane) -> NDArray[Any]:
            return np.asarray(
                plane.variable.isel(dict(zip(image, (rows, columns), strict=True))).transpose(*image)
            )

        labels = [
            str(one.values.astype(str))
            for one in plane.coords.values()
            if not one.ndim and one.dtype.kind in "OSU" and not _is_time(one)
        ]
        # rioxarray keeps the names of a file's bands in one attribute.
        titles, bands = attrs.get("long_name"), [index for dim, index in at.items() if dim not in passes]
        if isinstance(titles, tuple | list):
            number = (
                int(plane["band"]) - 1
                if "band" in plane.coords and plane["band"].dtype.kind == "i"
                else (bands or [0])[0]
            )
            labels += titles[number : number + 1]
        elif not variable.name or re.fullmatch(r"band_?(data|\d+)", str(variable.name), re.IGNORECASE):
            labels += [titles] if titles and not titles.startswith("GDAL") else []
        title = (
            ""
            if re.fullmatch(r"__xarray.*|band_?(data|\d+)", str(variable.name), re.I)
            else str(variable.name)
        )
        yield Channel(
            " ".join(filter(None, [title, *filter(str.strip, labels)])),
            (height, width),
            plane.dtype,
            buffered(read, (height, width), chunk_rows) if chunk_rows > 1 else read,
            locator(dataset, plane, image),
            _tags(attrs) | _time(plane),
            float(attrs.get("scale_factor", 1)),
            float(attrs.get("add_offset", 0)),
            next(
                (
                    float(np.ravel(attrs[key])[0])
                    for key in ("_FillValue", "missing_value", "nodata")
                    if attrs.get(key) is not None
                ),
                None,
            ),
            epochs.setdefault(tuple(at[dim] for dim in passes), len(epochs)),
        )


def _holds_passes(dataset: Any, dim: Hashable) -> bool:
    """Whether steps along a dimension are separate images, and not the bands of one."""
    labels = [str(label) for label in dataset[dim].values.astype(str)[:2]]
    if dataset[dim].dtype.kind == "M" or (
        labels and all(map(time_in, labels)) and len(set(map(time_in, labels))) > 1
    ):
        return not any(map(polarisation_in, labels))
    return not (_BAND_DIMS.search(str(dim)) or any(map(polarisation_in, labels)))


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
    return {str(key).lower(): str(value) for key, value in attrs.items() if np.ndim(value) == 0}
