"""The one image type: amplitude with its mask and its position."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import UsageError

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
    """How to take a file's values, where the file itself does not say.

    Attributes:
        units: What the pixel values are: "amplitude", "power", "db", or "auto" to work it out.
        nodata: A pixel value that means no data.
        band: A band's number (from 1), its name, such as "VV", or its date. The default is VV, or else HH.
    """

    units: Units = "auto"
    nodata: float | None = None
    band: int | str | None = None

    def __post_init__(self) -> None:
        if self.units not in get_args(Units):
            raise UsageError(f'--units "{self.units}": use one of {", ".join(get_args(Units))}.')
