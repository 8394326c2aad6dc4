"""xarray's DataArrays and Datasets, known by their attributes so that xarray need not be installed."""

from itertools import product
from typing import Any, Protocol

from seaglint.errors import SeaglintError
from seaglint.readers.decoding.conventions import time_in
from seaglint.readers.formats.cf.grid import image_dims
from seaglint.readers.formats.cf.stack import cf_raster, holds_passes, time_of
from seaglint.readers.formats.cf.variable import Dataset, Variable
from seaglint.readers.raster import Raster


class DataArray(Protocol):
    @property
    def dims(self) -> Any: ...
    @property
    def coords(self) -> Any: ...
    @property
    def attrs(self) -> Any: ...


def is_data_array(source: object) -> bool:
    return all(hasattr(type(source), name) for name in ("dims", "coords", "isel"))


def xarray_raster(source: Any) -> Raster:
    return cf_raster(_dataset(source))


def split_passes(source: Any) -> list[tuple[str | None, Any]]:
    """The time and the slice of each pass that a stack holds."""
    dataset = _dataset(source)
    try:
        image = image_dims(dataset)
    except SeaglintError:
        return [(None, source)]
    stack = max((one for one in dataset.data if set(image) <= set(one.dims)), key=lambda one: len(one.dims))
    dims = [dim for dim in stack.dims if dim not in image and holds_passes(dataset, dim)]
    steps = [dict(zip(dims, step, strict=True)) for step in product(*(range(stack.sizes[d]) for d in dims))]
    coordinates = [one for one in dataset.variables.values() if one.is_coordinate]
    passes = [
        (time_in("", time_of([one.select(at) for one in coordinates])), source.isel(at)) for at in steps
    ]
    return passes or [(None, source)]


def _dataset(source: Any) -> Dataset:
    if not hasattr(source, "data_vars"):
        # A variable may not share its name with a coordinate.
        unnamed = source.name is None or source.name in source.coords
        source = source.to_dataset(name="" if unnamed else source.name)
    variables = {
        str(name): Variable(
            str(name),
            {dim: range(size) for dim, size in one.sizes.items()},
            one.dtype,
            {key: one.encoding[key] for key in {"grid_mapping"} & {*one.encoding}} | one.attrs,
            one.__getitem__,
            name in source.coords,
            one.encoding.get("preferred_chunks", {}),
        )
        for name, one in source.variables.items()
    }
    return Dataset(variables, source.attrs)
