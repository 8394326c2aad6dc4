"""Read a band once, from top to bottom, into the mean power of blocks of pixels."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.errors import RasterioError
from rasterio.windows import Window

from seaglint.errors import SeaglintError
from seaglint.progress import track
from seaglint.readers.band import Band
from seaglint.readers.limits import MAX_BANDS, MAX_BLOCK_ROW_BYTES, MAX_PIXELS, MAX_SIDE_PX
from seaglint.readers.local import open_dataset
from seaglint.readers.lut import Plane

Mask = NDArray[np.bool_]
DAMAGED = "its pixels are cut short or damaged. Download or export it again."
STRIP_PIXELS = 2_000_000
CHUNK_PIXELS = 200_000
"""Sums run on pieces that stay in the processor's cache."""


@dataclass(frozen=True)
class Strip:
    """Rows of a band at full resolution, for whatever needs more than their averages."""

    band: Band
    top: int
    left: int
    values: NDArray[Any]
    """As stored. They rise with power, no-data aside."""
    power: Callable[[Any], Plane]
    """The power of `values[index]`, before any gain table. NaN where there is no data."""
    mean_power: Plane
    """The means of blocks of `looks` pixels, with no-data left out."""
    looks: tuple[int, int]


OnStrip = Callable[[Strip], None]


def read_power(
    band: Band, rows: range, columns: range, on_strip: OnStrip | None = None
) -> tuple[Plane, Mask]:
    """Mean power and validity of blocks of `rows.step` by `columns.step` pixels, leaving no-data out."""
    power = np.empty((len(rows), len(columns)), np.float32)
    some, full = np.empty(power.shape, bool), np.empty(power.shape, bool)
    width = columns.stop - columns.start
    widths = np.minimum(columns.step, columns.stop - np.array(columns)).astype(np.float32)

    def average(values: NDArray[Any], mask: NDArray[np.uint8] | None, first: int) -> None:
        height = rows.step * max(1, CHUNK_PIXELS // (rows.step * width))
        for top in range(0, len(values), height):
            part = slice(top, top + height)
            total, count = _sums(band, values[part], None if mask is None else mask[part], rows.step)
            total, count = fold(total, columns.step), fold(count, columns.step)
            at = slice(first + top // rows.step, first + top // rows.step + len(total))
            heights = np.minimum(rows.step, rows.stop - np.array(rows[at])).astype(np.float32)
            np.divide(total, np.maximum(count, 1), out=power[at])
            some[at], full[at] = count > 0, count == heights[:, None] * widths

        def decode(index: Any) -> Plane:
            part, marked = values[index], None if mask is None else mask[index].reshape(1, -1)
            total, count = _sums(band, part.reshape(1, -1), marked, 1)
            return np.where(count > 0, total, np.float32("nan")).reshape(part.shape)

        if on_strip:
            means, top = power[first : at.stop], rows[first]
            on_strip(Strip(band, top, columns.start, values, decode, means, (rows.step, columns.step)))

    strip = rows.step * max(1, STRIP_PIXELS // (rows.step * width))
    tops = range(rows.start, rows.stop, strip)
    try:
        # GDAL inflates without the interpreter's lock, so the sums run beside it.
        with (
            rasterio.Env(),
            open_dataset(band.dataset, band.driver) as source,
            ThreadPoolExecutor(1) as summing,
        ):
            pending: deque[Future[None]] = deque()
            with rasterio.Env(GDAL_CACHEMAX=_cache_bytes(source, band, width)):
                for top in track(tops, "Reading", len(tops)):
                    window = Window(columns.start, top, width, min(strip, rows.stop - top))
                    values = source.read(band.index, window=window)
                    mask = source.read_masks(band.index, window=window) if band.masked else None
                    if band.mask_index:
                        mask = source.read(band.mask_index, window=window)
                    pending.append(summing.submit(average, values, mask, (top - rows.start) // rows.step))
                    if len(pending) > 4:
                        pending.popleft().result()
            for job in pending:
                job.result()
    except RasterioError as error:
        raise SeaglintError(DAMAGED) from error
    return power, covered(some, full)


def refuse_oversize(source: Any) -> None:
    if max(source.shape) > MAX_SIDE_PX or source.height * source.width > MAX_PIXELS:
        raise SeaglintError(
            f"at {source.height:,} x {source.width:,} pixels it is over the limit of {MAX_PIXELS:,} pixels, "
            f"or {MAX_SIDE_PX:,} a side. Cut it into parts."
        )
    if source.count > MAX_BANDS:
        raise SeaglintError(f"it has over {MAX_BANDS} bands. Export the VV or HH band alone.")
    down, across = source.block_shapes[0]
    if down * max(across, source.width) * np.dtype(source.dtypes[0]).itemsize > MAX_BLOCK_ROW_BYTES:
        raise SeaglintError("it is stored in blocks too large to read. Save it as a tiled GeoTIFF.")


def covered(some: Mask, full: Mask) -> Mask:
    """Blocks that are full, or that lack a few scattered pixels without touching a block that has none."""
    kept = shrunk(some)
    kept |= full
    return kept


def shrunk(mask: Mask) -> Mask:
    """The mask without the pixels that touch an unset one. The image's own edge takes nothing away."""
    rows = mask.copy()
    rows[1:] &= mask[:-1]
    rows[:-1] &= mask[1:]
    kept = rows.copy()
    kept[:, 1:] &= rows[:, :-1]
    kept[:, :-1] &= rows[:, 1:]
    return kept


def fold(values: NDArray[Any], step: int) -> Plane:
    """Sums of every `step` columns. The last sum may have fewer."""
    total = values[:, ::step].astype(np.float32)
    for start in range(1, min(step, values.shape[1])):
        part = values[:, start::step]
        total[:, : part.shape[1]] += part
    return total


def block_sums(values: NDArray[Any], down: int, across: int) -> Plane:
    return fold(_stacked(values, down).sum(1, dtype=np.float32), across)


def _sums(
    band: Band, values: NDArray[Any], mask: NDArray[np.uint8] | None, down: int
) -> tuple[Plane, NDArray[Any]]:
    """Total power and number of valid pixels in every `down` rows."""
    valid, level = values != 0, values.astype(np.float32)
    plain = values.dtype.kind == "u" and band.units != "db" and (band.scale, band.offset) == (1, 0)
    if band.nodata or mask is not None or not plain:
        for value in band.nodata:
            valid &= values != value
        if mask is not None:
            valid &= mask > 0
        with np.errstate(all="ignore"):
            level = level * np.float32(band.scale) + np.float32(band.offset)
            # Beyond these bounds lie only fill values, such as -9999 and the largest float.
            if band.units == "db":
                valid &= np.abs(level) < 98
                # Average power: averaging dB biases speckle low.
                level = np.exp(level * np.float32(np.log(10) / 10))
            else:
                valid &= (level > -1) & (level < 1e15)
        level[~valid] = 0
    stack = _stacked(level, down)
    total = np.einsum("ijk,ijk->ik", stack, stack) if band.units == "amplitude" else stack.sum(1)
    return total, _stacked(valid.view(np.uint8), down).sum(1, dtype=np.uint8 if down < 256 else np.uint32)


def _stacked(values: NDArray[Any], down: int) -> NDArray[Any]:
    if len(values) % down:
        values = np.pad(values, ((0, -len(values) % down), (0, 0)))
    return values.reshape(-1, down, values.shape[1])


def _cache_bytes(source: Any, band: Band, width: int) -> int:
    """Room for one row of the file's blocks, so that none is decoded twice, and little more."""
    down, across = source.block_shapes[band.index - 1]
    row = down * min(width + 2 * across, source.width + across) * np.dtype(source.dtypes[0]).itemsize
    return int(min(2 * row * source.count, MAX_BLOCK_ROW_BYTES)) + 8 * 2**20
