"""Lay tiles over the sea: square on the ground, overlapping, and reaching every cell that they can."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.band import Spacing
from seaglint.readers.limits import MAX_TILES
from seaglint.scenes.multilook import Mask

MIN_SEA_SHARE = 0.35
"""A tile with less valid sea than this is not analysed."""


@dataclass(frozen=True, order=True)
class Tile:
    """A rectangle of cells. It overhangs the image only where the image is smaller than a tile."""

    top: int
    left: int
    height: int
    width: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return (
            slice(max(self.top, 0), max(self.top + self.height, 0)),
            slice(max(self.left, 0), max(self.left + self.width, 0)),
        )

    @property
    def centre(self) -> tuple[float, float]:
        return self.top + self.height / 2, self.left + self.width / 2


def tile_cells(spacing: Spacing, row: float, tile_km: float) -> tuple[int, int]:
    """A tile's height and width in cells, about the given row."""
    down, across = (max(1, round(tile_km * 1000 / side)) for side in spacing.at(row))
    return down, across


def lay_tiles(sea: Mask, wanted: Mask, spacing: Spacing, tile_km: float, overlap: float) -> list[Tile]:
    """An even lattice over the `wanted` cells, then tiles moved seawards for what the lattice had to drop."""
    if not wanted.any():
        return []
    (first, last), (left, right) = (np.flatnonzero(wanted.any(axis))[[0, -1]].tolist() for axis in (1, 0))
    totals = np.pad(sea.cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32), ((1, 0), (1, 0)))
    tiles, reached = [], ~wanted
    top, bottom = first, first
    while bottom <= last:
        height, width = tile_cells(spacing, top + tile_cells(spacing, top, tile_km)[0] / 2, tile_km)
        top = _fit(top, height, first, last, sea.shape[0])
        starts = range(left, max(right + 1 - width, left) + _stride(width, overlap), _stride(width, overlap))
        lefts = np.unique([_fit(start, width, left, right, sea.shape[1]) for start in starts])
        for column in lefts[_sea_share(totals, np.array([top]), lefts, height, width)[0] >= MIN_SEA_SHARE]:
            tile = Tile(top, int(column), height, width)
            if wanted[tile.cells].any():
                tiles.append(tile)
                reached[tile.cells] = True
        if len(tiles) > MAX_TILES:
            raise SeaglintError(f"it needs over {MAX_TILES:,} tiles. Scan it in parts, with --bbox.")
        top, bottom = top + _stride(height, overlap), top + height
    return sorted(tiles + _reach_the_rest(totals, reached, spacing, tile_km))


def _reach_the_rest(totals: NDArray[np.int32], reached: Mask, spacing: Spacing, tile_km: float) -> list[Tile]:
    tiles, hopeless = [], np.zeros_like(reached)
    for row, column in np.argwhere(~reached).tolist():
        if reached[row, column] or hopeless[row, column]:
            continue
        height, width = tile_cells(spacing, row, tile_km)
        tops, lefts = _starts(row, height, len(reached)), _starts(column, width, reached.shape[1])
        share = _sea_share(totals, tops, lefts, height, width)
        if share.max() < MIN_SEA_SHARE:
            # A step of one cell adds at most one row or column of sea, so the neighbours fail as well.
            steps = int((MIN_SEA_SHARE - share.max()) * min(height, width) / 2)
            hopeless[row : row + steps + 1, max(column - steps, 0) : column + steps + 1] = True
            continue
        # Take the position that reaches most new cells, and of those the least masked.
        near = ~reached[Tile(int(tops[0]), int(lefts[0]), 2 * height, 2 * width).cells]
        missed = np.pad(near.cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32), ((1, 0), (1, 0)))
        new = _sea_share(missed, tops - max(tops[0], 0), lefts - max(lefts[0], 0), height, width)
        merit = np.where(share >= MIN_SEA_SHARE, new + share / (height * width), -1)
        i, j = np.unravel_index(merit.argmax(), merit.shape)
        tiles.append(Tile(int(tops[i]), int(lefts[j]), height, width))
        reached[tiles[-1].cells] = True
    return tiles


def _stride(side: int, overlap: float) -> int:
    return max(1, round(side * (1 - overlap)))


def _fit(start: int, side: int, first: int, last: int, size: int) -> int:
    """Move a tile back within first..last, or centre it on them if it is longer, and keep it in the image."""
    start = min(start, last + 1 - side) if last + 1 - first >= side else (first + last + 1 - side) // 2
    return within_image(start, side, size)


def within_image(start: int, side: int, size: int) -> int:
    """A tile overhangs the image only if the image is the smaller, and is then centred on it."""
    return min(max(start, 0), size - side) if size >= side else (size - side) // 2


def _starts(cell: int, side: int, size: int) -> NDArray[np.int_]:
    """Every start at which a tile holds `cell`."""
    if size < side:
        return np.array([(size - side) // 2])
    return np.arange(max(cell + 1 - side, 0), min(cell, size - side) + 1)


def _sea_share(
    totals: NDArray[np.int32], tops: NDArray[np.int_], lefts: NDArray[np.int_], height: int, width: int
) -> NDArray[np.float64]:
    """The share of set cells in the tile at every pairing of `tops` and `lefts`, from running totals."""
    top, bottom = (np.clip(at, 0, len(totals) - 1)[:, None] for at in (tops, tops + height))
    left, right = (np.clip(at, 0, totals.shape[1] - 1) for at in (lefts, lefts + width))
    count = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return np.asarray(count / (height * width))
