"""A file or an array to a Chip: one band, as amplitude, with its mask and its place."""

import os
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip, ReadOptions, Units
from seaglint.errors import SeaglintError, UsageError
from seaglint.outputs import PathLike
from seaglint.readers.bands import choose_band, mask_band, other_component
from seaglint.readers.image import open_stack
from seaglint.readers.nodata import Mask, has_value, is_picture, zero_fill
from seaglint.readers.stack import COLOURS, Stack, array_stack
from seaglint.readers.units import guess_units, to_amplitude

WIDEST_DB = 200
_LUMA = (0.299, 0.587, 0.114)


def read_chip(source: PathLike | NDArray[Any] | Chip, read_options: ReadOptions = ReadOptions()) -> Chip:
    """Read `source`. A damaged file raises SeaglintError; a blank one is returned as it is."""
    if read_options.units not in get_args(Units):
        raise UsageError(f'Unknown units "{read_options.units}". Use one of: {", ".join(get_args(Units))}.')
    if isinstance(source, Chip):
        return source
    if isinstance(source, np.ndarray):
        return _chip(array_stack(source), read_options)
    try:
        with open_stack(Path(source), keep_colours=read_options.band is not None) as stack:
            return _chip(stack, read_options)
    except SeaglintError as error:
        raise SeaglintError(f"{source}: {error}") from error


def cause(error: SeaglintError, source: object) -> str:
    """What is wrong with `source`, without its path, for a row or a message that already names it.

    A UsageError is raised again: it is the call's fault, and would meet every other chip too.
    """
    if isinstance(error, UsageError):
        raise error
    return str(error).removeprefix(f"{source}: " if isinstance(source, str | os.PathLike) else "")


def _chip(stack: Stack, read_options: ReadOptions) -> Chip:
    band, values, marked = _pixels(stack, read_options)
    valid = marked & has_value(values)
    if stack.scaling and stack.scaling[band] != (1, 0):
        scale, offset = stack.scaling[band]
        values = values * np.float32(scale) + np.float32(offset)
    elif values.dtype == np.uint16 and not (values[::7, ::7] % 257).any() and not (values % 257).any():
        # An 8-bit picture widened to 16 bits is the same chip.
        values = (values // 257).astype(np.uint8)

    units: str = read_options.units
    if values.dtype.kind == "c" or (units == "auto" and values.dtype.kind in "ub"):
        units = "amplitude"
    elif units == "auto":
        units = guess_units(values[valid], " ".join([stack.names[band], *stack.units[band : band + 1]]))
    if units == "db":
        _refuse_impossible_db(values[valid])
        black = marked & np.isneginf(values)
        if black.any() and valid.any() and is_picture(values[valid | black]):
            valid |= black

    amplitude = to_amplitude(values, units)
    if values.dtype.itemsize > 1:
        valid &= np.isfinite(amplitude)
        valid &= ~zero_fill(values, amplitude, valid, units)
    if not valid.all():
        amplitude[~valid] = 0
    return Chip(np.ascontiguousarray(amplitude), np.ascontiguousarray(valid), units, stack.lon, stack.lat)


def _pixels(stack: Stack, read_options: ReadOptions) -> tuple[int, NDArray[Any], Mask]:
    """The band used, its values, and where neither the source nor the user marks them as no-data."""
    coloured = read_options.band is None and tuple(name.lower() for name in stack.names[:3]) == COLOURS
    band = 0 if coloured else choose_band(stack.names, read_options.band, stack.read)
    partner = other_component(stack.names, band)
    used = [0, 1, 2] if coloured else [band] if partner is None else [band, partner]
    layers = [stack.read(index) for index in used]
    planes = [np.asarray(np.ma.getdata(layer)) for layer in layers]
    planes = [plane.astype(np.float32) if plane.dtype == np.float16 else plane for plane in planes]

    # A pixel is no-data only if all its parts are: pure red has no green, and is still a pixel.
    marked = np.zeros(planes[0].shape, bool)
    for layer, plane in zip(layers, planes, strict=True):
        present = ~np.ma.getmaskarray(layer)
        marked |= present if read_options.nodata is None else present & has_value(plane, read_options.nodata)
    if (mask := mask_band(stack.names)) is not None and mask != band:
        marked &= np.ma.getdata(stack.read(mask)) > 0

    if coloured:
        return band, _grey(planes), marked
    if partner is not None:
        marked &= has_value(planes[0]) | has_value(planes[1])
        return band, planes[0] + np.complex64(1j) * planes[1], marked
    return band, planes[0], marked


def _grey(colours: list[NDArray[Any]]) -> NDArray[Any]:
    red, green, blue = colours
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red
    luma = sum(np.float32(weight) * colour for weight, colour in zip(_LUMA, colours, strict=True))
    return np.asarray(luma if red.dtype.kind == "f" else np.rint(luma), red.dtype)


def _refuse_impossible_db(values: NDArray[Any]) -> None:
    # The lowest value may be a floor that stands for zero.
    above_floor = values[values > values.min()] if values.size else values
    if above_floor.size and abs(median := float(np.median(above_floor[::7]))) > WIDEST_DB:
        raise SeaglintError(
            f"values around {median:.0f} cannot be dB. If they are scaled dB, undo the scale; "
            "otherwise set --units or --nodata."
        )
