"""NumPy arrays, plain or masked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.decoding.bands import level_db
from seaglint.readers.limits import refuse_oversize_chip
from seaglint.readers.raster import PICTURE_BANDS, Channel, Raster

_CROSS_POLARISED_DB = 6
_SAME_TEXTURE = 0.5


def array_raster(array: NDArray[Any], read_options: ReadOptions) -> Raster:
    """A 2-D array, or a 3-D one whose bands lie along the shorter of its outer axes."""
    if array.dtype.kind not in "buifc" or array.ndim not in (2, 3) or not array.size:
        raise (UsageError if array.ndim > 3 else SeaglintError)(
            f"an array of shape {array.shape} and type {array.dtype} is not an image. Pass numbers shaped "
            "(rows, columns), with any bands first or last, and several chips as list(array)."
        )
    stacked = array.ndim == 3 and array.shape[2] > array.shape[0]
    layers = array if stacked else np.atleast_3d(array).transpose(2, 0, 1)
    count = len(layers)
    refuse_oversize_chip(layers.shape[1:], min(count, 4))
    names: Sequence[str] = [""] * count
    if array.dtype == np.uint8 and count <= 4 and (count != 2 or np.isin(layers[1], (0, 255)).all()):
        names = PICTURE_BANDS[count]
    channels = [Channel.of(name, layer) for name, layer in zip(names, layers, strict=True)]
    if read_options.band is None and (count > 4 or (stacked and not _are_bands(channels, layers))):
        raise UsageError(
            f"An array of {count} layers may be bands or separate chips. For one answer each, pass "
            "list(array); for one image, choose its band with band=."
        )
    return Raster(channels)


def _are_bands(channels: Sequence[Channel], layers: NDArray[Any]) -> bool:
    """Whether stacked layers show one sea: by their texture, or as a cross-polarised pair."""
    levels = {index: level for index, one in enumerate(channels) if (level := level_db(one)) is not None}
    if len(levels) < 2:
        return True
    if len(levels) == 2 and layers.dtype != np.uint8 and np.ptp([*levels.values()]) >= _CROSS_POLARISED_DB:
        return True
    with np.errstate(all="ignore"):
        detail = np.nan_to_num(np.diff(np.abs(np.asarray(layers)[[*levels], :256]).astype(np.float32)))
        return bool(np.corrcoef(detail.reshape(len(levels), -1))[0].min() > _SAME_TEXTURE)
