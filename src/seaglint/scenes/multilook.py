"""Read a band once, from top to bottom, into the mean power of blocks of pixels."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.progress import track
from seaglint.readers.band import Band
from seaglint.readers.decoding.borders import find_border
from seaglint.readers.decoding.decoder import Decoder
from seaglint.readers.decoding.nodata import eroded
from seaglint.readers.decoding.units import to_amplitude, to_power
from seaglint.readers.lut import Plane

Mask = NDArray[np.bool_]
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
    band: Band, decoder: Decoder, rows: range, columns: range, on_strip: OnStrip | None = None
) -> tuple[Plane, Mask]:
    """Mean power and validity of blocks of `rows.step` by `columns.step` pixels, leaving no-data out."""
    power = np.empty((len(rows), len(columns)), np.float32)
    some, full, black = (np.zeros(power.shape, bool) for _ in range(3))
    width = columns.stop - columns.start
    widths = np.minimum(columns.step, columns.stop - np.array(columns)).astype(np.float32)

    def average(stored: NDArray[Any], first: int) -> None:
        height = rows.step * max(1, CHUNK_PIXELS // (rows.step * width))
        for top in range(0, len(stored), height):
            total, count, *blacks = (
                _sum_columns(sums, columns.step)
                for sums in _column_sums(decoder, stored[top : top + height], rows.step)
            )
            at = slice(first + top // rows.step, first + top // rows.step + len(total))
            heights = np.minimum(rows.step, rows.stop - np.array(rows[at])).astype(np.float32)
            np.divide(total, np.maximum(count, 1), out=power[at])
            some[at], full[at] = count > 0, count == heights[:, None] * widths
            if blacks:
                black[at] = some[at] & (blacks[0] == count)

        def power_of(index: Any) -> Plane:
            pixels = decoder.decode(np.atleast_1d(part := stored[index]))
            decoded = np.where(pixels.valid, to_power(pixels.values, decoder.units), np.float32("nan"))
            return decoded.reshape(np.shape(part))

        if on_strip:
            means, looks = power[first : at.stop], (rows.step, columns.step)
            on_strip(Strip(band, rows[first], columns.start, np.asarray(stored), power_of, means, looks))

    strip = rows.step * max(1, STRIP_PIXELS // (rows.step * width))
    tops = range(rows.start, rows.stop, strip)
    if decoder.channel.expect:
        decoder.channel.expect(slice(rows.start, rows.stop), slice(columns.start, columns.stop))
    # Inflating releases the interpreter's lock, so the sums run beside it.
    with ThreadPoolExecutor(1) as summing:
        pending: deque[Future[None]] = deque()
        for top in track(tops, "Reading", len(tops)):
            stored = decoder.channel.read(
                slice(top, min(top + strip, rows.stop)), slice(columns.start, columns.stop)
            )
            pending.append(summing.submit(average, stored, (top - rows.start) // rows.step))
            if len(pending) > 4:
                pending.popleft().result()
        for job in pending:
            job.result()
    if decoder.eight_bit or black.any():
        border = find_border(black, some, to_amplitude(power, "power"), decoder.eight_bit)
        if border is not None:
            # The blocks beside it hold part of it.
            kept = ~border if rows.step == columns.step == 1 else eroded(~border)
            some, full = some & ~border, full & kept
    return power, covered(some, full)


def covered(some: Mask, full: Mask) -> Mask:
    """Blocks that are full, or that lack a few scattered pixels without touching a block that has none."""
    kept = eroded(some)
    kept |= full
    return kept


def _sum_columns(values: NDArray[Any], step: int) -> Plane:
    """Sums of every `step` columns. The last sum may have fewer."""
    total = values[:, ::step].astype(np.float32)
    for start in range(1, min(step, values.shape[1])):
        part = values[:, start::step]
        total[:, : part.shape[1]] += part
    return total


def block_sums(values: NDArray[Any], down: int, across: int) -> Plane:
    return _sum_columns(_sum_columns(values.T, down).T, across)


def _column_sums(decoder: Decoder, stored: NDArray[Any], down: int) -> list[NDArray[Any]]:
    """In every `down` rows: the total power, the number of valid pixels and, if any are, of black ones."""
    pixels = decoder.decode(stored)
    # Average power: averaging dB biases speckle low.
    convert = to_amplitude if decoder.units == "amplitude" else to_power
    level = convert(pixels.values, decoder.units)
    if not decoder.is_plain or np.ma.is_masked(stored):
        level[~pixels.valid] = 0
    stack = _stacked(level, down)
    total = np.einsum("ijk,ijk->ik", stack, stack) if convert is to_amplitude else stack.sum(1)
    masks = [pixels.valid] + ([pixels.black] if pixels.black is not None and pixels.black.any() else [])
    count_type = np.uint8 if down < 256 else np.uint32
    return [total, *(_stacked(mask.view(np.uint8), down).sum(1, dtype=count_type) for mask in masks)]


def _stacked(values: NDArray[Any], down: int) -> NDArray[Any]:
    if len(values) % down:
        values = np.pad(values, ((0, -len(values) % down), (0, 0)))
    return values.reshape(-1, down, values.shape[1])
