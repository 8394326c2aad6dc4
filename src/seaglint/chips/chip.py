"""The one image type: amplitude with its mask and its place."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Units = Literal["auto", "amplitude", "power", "db"]


@dataclass(frozen=True)
class Chip:
    """A patch of sea. `amplitude` is finite and not negative where `valid`, and means nothing elsewhere."""

    amplitude: NDArray[np.float32]
    valid: NDArray[np.bool_]
    units: str = "amplitude"
    """What the source's values were taken to be."""
    lon: float | None = None
    lat: float | None = None
    band: str = ""
    """The polarisation, such as VV, where the file names it."""


@dataclass(frozen=True)
class ReadOptions:
    """How to take a file's values, where the file itself does not say."""

    units: Units = "auto"
    nodata: float | None = None
    band: int | str | None = None
    """A band's number, from 1, or its name, such as VV. By default the co-polarised band."""
