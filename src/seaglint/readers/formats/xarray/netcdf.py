"""netCDF and HDF5 files, through xarray."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.formats.xarray.data_array import xarray_raster
from seaglint.readers.raster import DAMAGED, Raster, Reader

LOCK = threading.RLock()
"""The netCDF library is not safe in threads, and xarray guards only the reading of values."""


@contextmanager
def _open(path: Path, read_options: ReadOptions) -> Iterator[Raster]:
    import xarray

    with LOCK:
        try:
            # A whole path cannot be taken for a server's address.
            groups = xarray.open_groups(
                path.absolute(), engine="netcdf4", cache=False, decode_timedelta=False
            )
        except (OSError, RuntimeError, ValueError) as error:
            cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:120]
            raise SeaglintError(f"not a readable netCDF file ({cause}). Export it again.") from error
        try:
            if _is_cut_short(path, groups["/"]):
                raise SeaglintError(DAMAGED)
            largest = max(groups.values(), key=lambda group: max((v.size for v in group.values()), default=0))
            yield xarray_raster(largest.assign_attrs(groups["/"].attrs | largest.attrs))
        except RuntimeError as error:
            raise SeaglintError(DAMAGED) from error
        finally:
            for group in groups.values():
                group.close()


def _is_cut_short(path: Path, dataset: Any) -> bool:
    """The library would read zeros from beyond the end of a classic file, which is never compressed."""
    with path.open("rb") as file:
        is_classic = file.read(3) == b"CDF"
    stored = (one.size * one.encoding.get("dtype", one.dtype).itemsize for one in dataset.variables.values())
    return is_classic and path.stat().st_size < sum(stored)


READER = Reader(
    (".nc", ".nc4", ".cdf", ".netcdf"),
    lambda path, head: head.startswith((b"CDF\1", b"CDF\2", b"CDF\5", b"\x89HDF")),
    _open,
)
