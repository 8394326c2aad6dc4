"""One real channel from several: colours to grey, complex parts to magnitude, a mask band applied."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.readers.decoding import bands
from seaglint.readers.decoding.nodata import has_value
from seaglint.readers.raster import Channel

_LUMA = (0.299, 0.587, 0.114)


def combined(
    channels: Sequence[Channel], index: int, mix_colours: bool, alpha: bool, nodata: tuple[float, ...]
) -> tuple[Channel, tuple[float, ...]]:
    """The channel, and the no-data values that it may still hold. With `alpha`, the last may be a mask."""
    main, partner = channels[index], bands.other_component(channels, index)
    coloured = mix_colours and bands.is_colour(channels)
    parts = channels[:3] if coloured else [main] if partner is None else [main, channels[partner]]
    mask = bands.mask_band(channels)
    if mask is None and alpha and len(channels) in (2, 4) and bands.level_db(channels[-1]) is None:
        mask = len(channels) - 1
    whole = len(parts) == 1 and main.dtype.kind != "c" and main.dtype != np.float16
    if whole and mask in (None, index):
        return main, nodata

    def read(rows: slice, columns: slice) -> NDArray[Any]:
        layers = [part.read(rows, columns) for part in parts]
        planes = [np.asarray(layer, np.float32 if layer.dtype == np.float16 else None) for layer in layers]
        missing = np.ma.getmaskarray(layers[0]).copy()
        if not whole:
            # A pixel is no-data only if all its parts are: pure red has no green, and is still a pixel.
            missing &= np.logical_and.reduce([np.ma.getmaskarray(layer) for layer in layers])
            missing |= ~np.logical_or.reduce([has_value(plane, nodata) for plane in planes])
        if mask is not None and mask != index:
            missing |= ~(np.asarray(channels[mask].read(rows, columns)) > 0)
        if coloured:
            return np.ma.masked_array(luma(*planes), missing)
        if partner is not None:
            planes = [planes[0] + np.complex64(1j) * planes[1]]
        return np.ma.masked_array(np.abs(planes[0]) if planes[0].dtype.kind == "c" else planes[0], missing)

    dtype = main.dtype if whole or (coloured and main.dtype.kind != "f") else np.dtype(np.float32)
    return replace(main, read=read, dtype=dtype), nodata if whole else ()


def luma(red: NDArray[Any], green: NDArray[Any], blue: NDArray[Any]) -> NDArray[Any]:
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red
    grey = sum(np.float32(weight) * colour for weight, colour in zip(_LUMA, (red, green, blue), strict=True))
    return np.asarray(grey if red.dtype.kind == "f" else np.rint(grey), red.dtype)
