"""Find crops that overlap, by landmarks in their speckle, as audio fingerprinting does.

A landmark is a peak of fine detail, described by the signs of the detail around it. Two crops of one scene,
at one scale and orientation, share several landmarks at a single offset. Other chips do not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip

Landmarks = NDArray[np.int32]
"""One row for each: description, row, column."""

CELL = 24
MOST_LANDMARKS = 256
MOST_PIXELS = 1024 * 1024
FEWEST_SHARED = 3
MOST_MATCHES = 6
_FILTER_LOSS = 11
_ROWS, _COLUMNS = np.array([(y, x) for y in range(-10, 11, 5) for x in range(-10, 11, 5) if y or x]).T
_MARGIN = 10
_BITS = 1 << np.arange(len(_ROWS))


def landmarks(chip: Chip) -> Landmarks:
    """The strongest peak in each cell of a grid. Most are the same peaks wherever the grid falls."""
    rows, columns = ((side - 2 * _MARGIN - _FILTER_LOSS) // CELL for side in chip.amplitude.shape)
    if min(rows, columns) < 1 or chip.amplitude.size > MOST_PIXELS:
        return np.zeros((0, 3), np.int32)
    pixels = chip.amplitude if chip.valid.all() else np.where(chip.valid, chip.amplitude, np.float32(0))
    detail = _curvature(_curvature(pixels).T).T
    inner = detail[_MARGIN : _MARGIN + rows * CELL, _MARGIN : _MARGIN + columns * CELL]
    peak = inner.reshape(rows, CELL, columns, CELL).swapaxes(1, 2).reshape(rows, columns, -1).argmax(axis=2)
    y = (peak // CELL + np.arange(rows)[:, None] * CELL + _MARGIN).ravel()
    x = (peak % CELL + np.arange(columns) * CELL + _MARGIN).ravel()
    around = detail[y[:, None] + _ROWS, x[:, None] + _COLUMNS]
    # Flat ground means a mask, a caption or a frame, which distinct chips may share.
    textured = (np.abs(around) > 1e-4 * detail[y, x, None].clip(min=0)).mean(axis=1) > 0.9
    found = np.column_stack([(around > 0) @ _BITS, y, x])[textured]
    strongest = np.argsort(-detail[y, x][textured])[:MOST_LANDMARKS]
    return np.asarray(found[strongest], np.int32)


def overlapping(chips: Sequence[Landmarks]) -> NDArray[np.int64]:
    """Pairs of positions in `chips` that overlap, found by sorting and not by comparing all pairs."""
    found = np.concatenate(chips)
    owner = np.repeat(np.arange(len(chips), dtype=np.int64), [len(chip) for chip in chips])
    order = np.argsort(found[:, 0], kind="stable")
    found, owner = found[order], owner[order]
    # One number for a pair and one for an offset: rows of four sort many times more slowly.
    position = (found[:, 1].astype(np.int64) << 32) + found[:, 2]
    votes = []
    for gap in range(1, MOST_MATCHES + 1):
        a = np.flatnonzero((found[gap:, 0] == found[:-gap, 0]) & (owner[gap:] != owner[:-gap]))
        votes.append([owner[a] * len(chips) + owner[a + gap], position[a] - position[a + gap]])
    pairs, offsets = np.concatenate(votes, axis=1)
    order = np.lexsort((offsets, pairs))
    pairs, offsets, run = pairs[order], offsets[order], FEWEST_SHARED - 1
    agreed = (pairs[run:] == pairs[:-run]) & (offsets[run:] == offsets[:-run])
    return np.column_stack(np.divmod(np.unique(pairs[run:][agreed]), len(chips)))


def _curvature(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Down the columns: smooth over six pixels, which outlasts JPEG noise, then take a second difference."""
    for gap in (1, 2, 2):
        pixels = np.add(pixels[gap:], pixels[:-gap])
    for gap in (3, 3):
        pixels = np.subtract(pixels[gap:], pixels[:-gap])
    return pixels
