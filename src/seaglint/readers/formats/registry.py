"""The readers, and the one way to open any source. A file is known by its content, whatever its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.decoding.decoder import SMALL_PIXELS
from seaglint.readers.formats import beam_dimap, gdal, picture, tiff
from seaglint.readers.formats.arrays import array_raster
from seaglint.readers.formats.cf import netcdf
from seaglint.readers.formats.cf.data_array import xarray_raster
from seaglint.readers.raster import Raster, Reader, buffered
from seaglint.readers.sentinel1 import grd

READERS: list[Reader] = [
    grd.READER,
    beam_dimap.READER,
    picture.READER,
    tiff.READER,
    netcdf.READER,
    gdal.READER,
]
"""The first that accepts a file reads it. GDAL's accepts any."""
_HEAD_BYTES = 1024


def suffixes() -> set[str]:
    return {suffix for reader in READERS for suffix in reader.suffixes}


def reader_of(path: Path) -> Reader:
    head = b""
    if os.path.isfile(path):  # noqa: PTH113 (never raises, whatever a table's cell holds)
        with path.open("rb") as file:
            if not (head := file.read(_HEAD_BYTES)):
                raise SeaglintError("the file is empty. Download or export it again.")
    elif not os.path.isdir(path):  # noqa: PTH112
        cause = "not a file" if os.path.exists(path) else "no such file"  # noqa: PTH110
        raise SeaglintError(f"{cause}. Check the path; a table's paths start from its own folder.")
    for reader in READERS:
        if reader.accepts(path, head):
            return reader
    raise SeaglintError("the folder holds no scene. Give Sentinel-1 zips or folders, or GeoTIFFs.")


@contextmanager
def open_raster(source: Path | Any, read_options: ReadOptions) -> Iterator[Raster]:
    """The channels of a file, a product's folder, a NumPy array or an xarray object."""
    if isinstance(source, np.ndarray):
        yield array_raster(source, read_options)
    elif not isinstance(source, Path):
        yield _cached(xarray_raster(source))
    else:
        try:
            with reader_of(source).open(source, read_options) as raster:
                yield _cached(raster)
        except OSError as error:
            cause = error.strerror or error
            raise SeaglintError(f"cannot be read ({cause}). Check its path and permissions.") from error


def _cached(raster: Raster) -> Raster:
    """Small channels are kept, since they are sampled before they are decoded."""
    small = len(raster.channels) <= 4 * SMALL_PIXELS // max(np.prod(one.shape) for one in raster.channels)
    if not small:
        return raster
    kept = [replace(one, read=buffered(one.read, one.shape, one.shape[0])) for one in raster.channels]
    return replace(raster, channels=kept)
