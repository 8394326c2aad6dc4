"""An image's bands as stored, before any meaning is given to their values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError

MAX_PIXELS = 64_000_000
MAX_BANDS = 64
MAX_SAMPLES = 4 * MAX_PIXELS
COLOURS = ("red", "green", "blue")
PICTURE_BANDS = {1: ("grey",), 2: ("grey", "alpha"), 3: COLOURS, 4: (*COLOURS, "alpha")}


@dataclass(frozen=True)
class Stack:
    """Bands that are read on demand, since most of a many-band file is never needed."""

    names: Sequence[str]
    read: Callable[[int], NDArray[Any]]
    """One band by its index: a masked array where the source marks no-data."""
    units: Sequence[str] = ()
    """What the metadata says of each band's units."""
    scaling: Sequence[tuple[float, float]] = ()
    """Each band's scale and offset."""
    lon: float | None = None
    lat: float | None = None


def refuse_oversize(height: int, width: int, bands: int) -> None:
    """Raise, before any pixel is decoded, if the image is past the limits for a chip."""
    if height * width > MAX_PIXELS:
        raise SeaglintError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS:,} for a chip. "
            "Use `seaglint scan` for a whole scene."
        )
    if bands > MAX_BANDS or height * width * bands > MAX_SAMPLES:
        raise SeaglintError(
            f"{bands} bands of {width} x {height} pixels is over the limit for a chip ({MAX_BANDS} bands, "
            f"{MAX_SAMPLES:,} values). Export the co-polarised band alone."
        )


def array_stack(array: NDArray[Any]) -> Stack:
    """The bands of a 2-D array, or of a 3-D one whose bands lie along the shorter of its outer axes."""
    if array.dtype.kind not in "buifc" or array.ndim not in (2, 3) or not array.size:
        raise SeaglintError(
            f"an array of shape {array.shape} and type {array.dtype} is not an image. Pass numbers shaped "
            "(rows, columns), with any bands first or last, and several chips as a list."
        )
    if array.ndim == 2:
        array = array[None]
    elif array.shape[2] <= array.shape[0]:
        array = array.transpose(2, 0, 1)
    count, height, width = array.shape
    refuse_oversize(height, width, count)
    if count > 4:
        raise SeaglintError(
            f"an array of {count} layers may be bands or separate chips. Pass one band, "
            "or list(array) for several chips."
        )
    names: Sequence[str] = [""] * count
    if array.dtype == np.uint8 and (count != 2 or np.isin(array[1], (0, 255)).all()):
        names = PICTURE_BANDS[count]
    return Stack(names, array.__getitem__)
