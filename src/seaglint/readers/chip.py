"""A file or an array to a Chip: one band, as amplitude, with its mask and its position."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip, ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import PathLike
from seaglint.readers.decoding.bands import choose_bands, polarisation_of
from seaglint.readers.decoding.borders import find_border
from seaglint.readers.decoding.decoder import make_decoder
from seaglint.readers.decoding.units import to_amplitude
from seaglint.readers.formats.cf.data_array import DataArray
from seaglint.readers.formats.registry import open_raster
from seaglint.readers.limits import refuse_oversize_chip
from seaglint.readers.raster import Raster


def read_chip(
    source: PathLike | NDArray[Any] | DataArray | Chip, read_options: ReadOptions = ReadOptions()
) -> Chip:
    """Read `source`. A damaged file raises SeaglintError; a blank one is returned as it is."""
    if isinstance(source, Chip):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        with open_raster(path or source, read_options) as raster:
            return _chip(raster, path or Path(), read_options)
    except SeaglintError as error:
        raise type(error)(f"{source}: {error}" if path else str(error)) from error


def problem_text(error: SeaglintError, source: object) -> str:
    """What is wrong with `source`, without its path, for a row or a message that already names it.

    A UsageError is raised again: it is the call's fault, and would meet every other chip too.
    """
    if isinstance(error, UsageError):
        raise error
    return str(error).removeprefix(f"{source}: " if isinstance(source, str | os.PathLike) else "")


def _chip(raster: Raster, path: Path, read_options: ReadOptions) -> Chip:
    for channel in raster.channels:
        refuse_oversize_chip(channel.shape, len(raster.channels), channel.block)
    passes = choose_bands(raster.channels, read_options.band, by_level=False)
    if len(passes) > 1:
        raise SeaglintError(
            f"it holds {len(passes)} dates, and a chip is one. Choose with --band "
            f"{next(iter(passes.values())) + 1} or the like, or give it to `seaglint scan`."
        )
    decoder = make_decoder(raster, passes[""], path, read_options)
    height, width = decoder.channel.shape
    pixels = decoder.decode(decoder.channel.read(slice(0, height), slice(0, width)))
    amplitude, valid = to_amplitude(pixels.values, decoder.units), pixels.valid
    if not valid.all():
        amplitude[~valid] = 0
    if pixels.black is not None:
        border = find_border(pixels.black, valid, amplitude, decoder.eight_bit)
        if border is not None:
            amplitude[border], valid[border] = 0, False
    lon = lat = None
    # A position that cannot be worked out is no fault in a chip.
    with suppress(SeaglintError):
        if decoder.channel.locate:
            lon, lat = map(float, decoder.channel.locate()[0].lonlat(height / 2, width / 2))
    band = polarisation_of(raster, passes[""], path)
    return Chip(np.ascontiguousarray(amplitude), np.ascontiguousarray(valid), decoder.units, lon, lat, band)
