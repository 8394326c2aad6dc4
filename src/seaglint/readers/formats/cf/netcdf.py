"""netCDF and HDF5 files, with their values unpacked and their times as dates."""

import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.formats.cf.stack import cf_raster
from seaglint.readers.formats.cf.variable import Dataset, Variable
from seaglint.readers.raster import DAMAGED, Raster, Reader

_LOCK = threading.RLock()
"""The netCDF library is not safe in threads."""
_FILLS, _PACKING = ("_FillValue", "missing_value"), ("scale_factor", "add_offset")


@contextmanager
def open_netcdf(path: Path) -> Iterator[Dataset]:
    """The group with the largest variable."""
    import netCDF4

    # A whole path cannot be taken for a server's address.
    with _LOCK, netCDF4.Dataset(path.absolute()) as file:
        # The library would also mask a type's highest value, which in a picture is white.
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        # It would read zeros from beyond the end of a classic file, which is never compressed.
        stored = (one.size * one.dtype.itemsize for one in file.variables.values())
        if file.disk_format == "NETCDF3" and path.stat().st_size < sum(stored):
            raise EOFError
        group = max(_groups(file), key=lambda one: max((v.size for v in one.variables.values()), default=0))
        attrs = vars(file) | vars(group)
        listed = " ".join(str(vars(one).get("coordinates", "")) for one in (group, *group.variables.values()))
        coordinates = {*listed.split(), *file.dimensions, *group.dimensions}
        variables = {name: _variable(one, name in coordinates) for name, one in group.variables.items()}
        yield Dataset(variables, attrs)


@contextmanager
def _open(path: Path, read_options: ReadOptions) -> Iterator[Raster]:
    try:
        with open_netcdf(path) as dataset:
            yield cf_raster(dataset)
    except (EOFError, RuntimeError) as error:
        raise SeaglintError(DAMAGED) from error
    except OSError as error:
        if not error.errno or error.errno > 0:  # The library's own codes are negative.
            raise
        raise SeaglintError(f"not a readable netCDF file ({error.strerror}). Export it again.") from error


def _groups(group: Any) -> list[Any]:
    return [group, *(inner for child in group.groups.values() for inner in _groups(child))]


def _variable(stored: Any, is_coordinate: bool) -> Variable:
    attrs, sizes = vars(stored), dict(zip(stored.dimensions, stored.shape, strict=True))
    raw = np.dtype(stored.dtype).newbyteorder("=")
    # Text is stored as characters, along a last dimension.
    letters = sizes.pop(stored.dimensions[-1]) if raw == "S1" and sizes else 0

    def read(box: tuple[int | slice, ...]) -> NDArray[Any]:
        values = np.asarray(stored[(*box, ...)], raw if raw.itemsize else None)
        return np.char.decode(values.view(f"S{letters}")[..., 0]) if letters else _unpacked(values, attrs)

    chunks = stored.chunking()
    variable = Variable(
        stored.name,
        {dim: range(size) for dim, size in sizes.items()},
        np.dtype(str) if letters else _unpacked(np.empty(0, raw), attrs).dtype,
        {key: value for key, value in attrs.items() if key not in (*_FILLS, *_PACKING)},
        read,
        is_coordinate,
        dict(zip(sizes, chunks, strict=False)) if isinstance(chunks, list) else {},
    )
    return _as_dates(variable) if " since " in str(attrs.get("units")) else variable


def _unpacked(raw: NDArray[Any], attrs: Mapping[Hashable, Any]) -> NDArray[Any]:
    """NaN where there is no value."""
    unsigned = raw.dtype.kind == "i" and str(attrs.get("_Unsigned")).lower() == "true"
    values = raw.view(f"u{raw.itemsize}") if unsigned else raw
    if raw.dtype.kind not in "iuf" or not {*attrs} & {*_FILLS, *_PACKING}:
        return values
    values = values.astype(np.promote_types(values.dtype, np.float32))
    values *= attrs.get("scale_factor", 1)
    values += attrs.get("add_offset", 0)
    for fill in (fill for key in _FILLS for fill in np.ravel(attrs.get(key, ()))):
        values[raw == fill] = np.nan
    return values


def _as_dates(variable: Variable) -> Variable:
    """The variable as it is, if its units or its calendar give no dates."""
    import netCDF4

    units, calendar = str(variable.attrs["units"]), str(variable.attrs.get("calendar", "standard"))

    def read(box: tuple[int | slice, ...]) -> NDArray[np.datetime64]:
        numbers = np.asarray(variable.read(box), float) / (1000 if units.startswith("nano") else 1)
        known, dates = np.isfinite(numbers), np.full(numbers.shape, "NaT", "datetime64[us]")
        stated = netCDF4.num2date(numbers[known], units.replace("nano", "micro"), calendar)
        dates[known] = [date.isoformat() for date in np.array(stated, object)]
        return dates

    with suppress(ValueError, OverflowError):
        dated = replace(variable, dtype=np.dtype("datetime64[us]"), read=read)
        dated.select(dict.fromkeys(variable.dims[:-1], 0)).values()
        return dated
    return variable


READER = Reader(
    (".nc", ".nc4", ".cdf", ".netcdf"),
    lambda path, head: head.startswith((b"CDF\1", b"CDF\2", b"CDF\5", b"\x89HDF")),
    _open,
)
