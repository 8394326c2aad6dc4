"""What every reader gives: bands as they are stored, with whatever the source says of them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import ReadOptions
from seaglint.readers.band import Band, Spacing
from seaglint.readers.geolocation import Grid

Read = Callable[[slice, slice], NDArray[Any]]
Position = tuple[Grid, Spacing]
COLOURS = ("red", "green", "blue")
PICTURE_BANDS = {1: ("grey",), 2: ("grey", "alpha"), 3: COLOURS, 4: (*COLOURS, "alpha")}
DAMAGED = "its pixels are cut short or damaged. Download or export it again."


@dataclass(frozen=True)
class Channel:
    """A band, a page, or one date of a variable. It is read on demand: most of a stack is never needed."""

    name: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    read: Read
    """The pixels in some rows and columns: a masked array where the source has a mask."""
    locate: Callable[[], Position] | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    """By lower-case name. Units, polarisation and time are looked for here and in `name`."""
    scale: float = 1
    offset: float = 0
    nodata: float | None = None
    epoch: int = 0
    """Its index along a dimension of passes."""
    block: tuple[int, int] = (1, 1)
    """The rows and columns that must be decompressed to read any one pixel."""
    expect: Callable[[slice, slice], None] | None = None
    """Says that these rows and columns will be read from top to bottom, so that they can be fetched ahead."""

    @classmethod
    def of(cls, name: str, pixels: NDArray[Any], **known: Any) -> "Channel":
        """A channel in memory."""
        return cls(name, pixels.shape, pixels.dtype, lambda rows, columns: pixels[rows, columns], **known)


@dataclass(frozen=True)
class Raster:
    channels: Sequence[Channel]
    tags: Mapping[str, str] = field(default_factory=dict)
    """What holds for all channels."""
    files: tuple[Path, ...] = ()
    """The other files that its pixels, mask or position come from."""
    refine: Callable[[Band], Band] = lambda band: band
    """Adds what only this source knows of a scene, such as its calibration."""
    is_product: bool = False
    """Whether it is one channel of amplitude with 0 as no-data, so that there is nothing to guess."""


@dataclass(frozen=True)
class Reader:
    """A source of rasters. `formats/registry.py` lists them."""

    suffixes: tuple[str, ...]
    """In lower case. Folders are searched for these."""
    accepts: Callable[[Path, bytes], bool]
    """Whether a file with these first bytes is this reader's. A folder has none."""
    open: Callable[[Path, ReadOptions], AbstractContextManager[Raster]]
    probe: Callable[[Path], tuple[str | None, str, tuple[Path, ...]]] | None = None
    """The time, the satellite and the files of its one scene, for a source that is slow to open."""


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Rows one under another, with their masks."""
    return np.ma.masked_array(
        np.concatenate(parts), np.concatenate([np.ma.getmaskarray(one) for one in parts])
    )


def buffered(read: Read, shape: tuple[int, int], block_rows: int) -> Read:
    """`read`, asked only for whole blocks of rows, of which the last is kept."""

    @lru_cache(1)
    def block(top: int) -> NDArray[Any]:
        return read(slice(top, min(top + block_rows, shape[0])), slice(0, shape[1]))

    def window(rows: slice, columns: slice) -> NDArray[Any]:
        tops = range(rows.start - rows.start % block_rows, rows.stop, block_rows)
        parts = [block(top)[max(rows.start - top, 0) : rows.stop - top, columns] for top in tops]
        return parts[0] if len(parts) == 1 else joined(parts)

    return window
