"""Recognise crops of training chips, also resized, turned or recompressed, from 512 bytes a chip.

This is geometric hashing. A chip is averaged to a coarse grid, and a patch of that grid is hashed by the
signs of its mixed second derivative, which is blind to level, gradients and stripes. A training chip keeps
the patches whose signs are surest. A test chip is hashed everywhere, at a ladder of scales, and overlaps a
training chip if it has several of its patches at one offset.
"""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seaglint.chips.chip import Chip

PatchHashes = NDArray[np.uint64]
"""For each patch its signs, then its row and its column in 8 bits each. 0 is no patch."""

PATCHES = 64
PATCH_CELLS = 6
GRID_CELLS, FEWEST_CELLS, MOST_CELLS = 54, 18, 66
"""Along a chip's longer side: of a training chip, and the range tried for a test chip."""
STEPS_A_CELL = 3
SCALES_AN_OCTAVE = 8
NEIGHBOURS, FEWEST_AGREEING, MOST_WRONG_SIGNS = 10, 4, 5
OUTLIER_MEDIANS = 5.5
MOST_REGULAR = 0.6
_FLAT = 1e-5
_SLACK = np.argwhere(np.ones((3, 3))) - 1
_BITS = PATCH_CELLS**2
_REACH = (PATCH_CELLS - 1) * STEPS_A_CELL


def patch_hashes(chip: Chip) -> PatchHashes:
    """The surest patch of each of 8 x 8 blocks, so that any crop holds some."""
    from scipy.ndimage import maximum_filter

    image, hashes = _image(chip), np.zeros(PATCHES, np.uint64)
    detail = _detail(image, _rung(image, GRID_CELLS))
    if min(detail.shape) < _REACH + 8 or np.abs(detail).max() <= _FLAT:
        return hashes
    signs, margin = _signs(detail), np.abs(detail)
    # Edges and bright points look alike everywhere. Speckle does not.
    strong = margin > OUTLIER_MEDIANS * np.median(margin[margin > _FLAT])
    margin[maximum_filter(strong, STEPS_A_CELL)] = 0
    for _ in range(2):
        margin = np.minimum.reduce(_shifts(margin)).T
    tops, lefts = (-(-np.arange(9) * side // 8) for side in margin.shape)
    for block, ((top, bottom), (left, right)) in enumerate(product(pairwise(tops), pairwise(lefts))):
        row, column = np.add(divmod(margin[top:bottom, left:right].argmax(), right - left), (top, left))
        # Flat ground means a mask or a frame, which distinct chips may share.
        if margin[row, column] > _FLAT:
            hashes[block] = int(signs[row, column]) << 16 | int(row) << 8 | int(column)
    return hashes


@dataclass(frozen=True)
class PatchIndex:
    """The training chips' patches. Each chip has a row for each of its eight orientations."""

    signs: NDArray[np.uint64]
    positions: NDArray[np.int16]
    order: NDArray[np.intp]
    sorted_signs: NDArray[np.uint64]
    present: NDArray[np.bool_]
    """By the signs' last 24 bits: a filter that spares most searches."""

    @classmethod
    def of(cls, hashes: PatchHashes) -> Self:
        octets = np.ascontiguousarray(hashes >> 16, "<u8")[..., None].view(np.uint8)
        bits = np.unpackbits(octets, -1, _BITS, "little").view(bool)
        bits = bits.reshape(*hashes.shape, PATCH_CELLS, PATCH_CELLS)
        position = np.stack([hashes >> 8 & 255, hashes & 255], -1).astype(np.int16)
        usable = (hashes > 0) & (_regularity(bits) < MOST_REGULAR)
        signs, positions = [], []
        for turned, moved in ((bits, position), (bits.swapaxes(2, 3), position[..., ::-1])):
            for y, x in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                # A mirror changes the derivative's sign.
                mirrored = (turned[..., ::y, ::x] ^ (y != x)).reshape(*hashes.shape, _BITS)
                octets = np.pad(np.packbits(mirrored, -1, "little"), ((0, 0), (0, 0), (0, 3)))
                signs.append(np.ascontiguousarray(octets).view("<u8")[..., 0] * usable)
                positions.append(moved * np.array([y, x], np.int16))
        keys, present = np.concatenate(signs), np.zeros(1 << 24, bool)
        present[keys[keys > 0] & 0xFFFFFF] = True
        order = np.argsort(keys, axis=None)
        return cls(keys, np.concatenate(positions), order, keys.flat[order], present)

    def overlapped(self, chip: Chip) -> set[int]:
        """The training chips that `chip` shares ground with."""
        image, found = _image(chip), set[int]()
        for rung in range(_rung(image, MOST_CELLS), _rung(image, FEWEST_CELLS) + 1):
            if min((detail := _detail(image, rung)).shape) > _REACH:
                found.update((self._matches(_signs(detail)) % (len(self.signs) // 8)).tolist())
        return found

    def _matches(self, signs: NDArray[np.uint64]) -> NDArray[np.intp]:
        """A patch that matches exactly proposes a row and an offset. The row's nearest patches decide."""
        here = np.argwhere(self.present[signs & 0xFFFFFF] & (signs > 0))
        asked = signs[tuple(here.T)]
        ranks = np.searchsorted(self.sorted_signs, asked).clip(max=len(self.order) - 1)
        met = self.sorted_signs[ranks] == asked
        ranks, first = np.unique(ranks[met], return_index=True)
        rows, patches = np.divmod(self.order[ranks], PATCHES)
        offsets = self.positions[rows] - self.positions[rows, patches][:, None]
        expected = here[met][first, None] + offsets
        distance = np.abs(offsets).max(2)
        usable = ((expected >= 0) & (expected < signs.shape)).all(2) & (self.signs[rows] > 0)
        usable &= distance > _REACH // 2
        nearest = np.arange(len(rows))[:, None], np.argsort(np.where(usable, distance, 999))[:, :NEIGHBOURS]
        around = (expected[nearest][:, :, None] + _SLACK).clip(0, np.subtract(signs.shape, 1))
        wrong = np.bitwise_count(signs[around[..., 0], around[..., 1]] ^ self.signs[rows][nearest][..., None])
        agreeing = ((wrong.min(2) <= MOST_WRONG_SIGNS) & usable[nearest]).sum(1)
        return np.compress(agreeing >= np.maximum(FEWEST_AGREEING, 0.7 * usable[nearest].sum(1)), rows)


def _regularity(bits: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A patch's three strongest autocorrelations, averaged. Waves repeat themselves, and one another."""
    strengths = []
    for y, x in ((y, x) for y in range(3) for x in range(-2, 3) if (y, x) > (0, 0)):
        same = bits == np.roll(bits, (y, x), (-2, -1))
        inside = same[..., y:, max(x, 0) : PATCH_CELLS + min(x, 0)]
        strengths.append(np.abs(2 * inside.mean((-2, -1), np.float32) - 1))
    return np.asarray(np.sort(strengths, 0)[-3:].mean(0))


def _image(chip: Chip) -> Image.Image:
    pixels = np.where(chip.valid, chip.amplitude, np.float32(0))
    return Image.fromarray(pixels / (pixels.max() or np.float32(1)))


def _rung(image: Image.Image, cells: int) -> int:
    """Cell sizes come from one ladder, so that a crop has a rung with exactly its source's cells."""
    return round(SCALES_AN_OCTAVE * math.log2(max(image.size) / cells))


def _detail(image: Image.Image, rung: int) -> NDArray[np.float32]:
    step_px = 2 ** (rung / SCALES_AN_OCTAVE) / STEPS_A_CELL
    width, height = (int(side / step_px) for side in image.size)
    if min(width, height) <= _REACH:
        return np.zeros((0, 0), np.float32)
    box = (0, 0, min(width * step_px, image.width), min(height * step_px, image.height))
    detail = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, box))
    for _ in range(2):
        for gap in (1, 1, 2, 2):
            detail = detail[gap:] + detail[:-gap]
        detail = (detail[STEPS_A_CELL:] - detail[:-STEPS_A_CELL]).T
    return np.asarray(detail / 256, np.float32)


def _shifts(grid: NDArray[Any]) -> list[NDArray[Any]]:
    return [grid[start : len(grid) - _REACH + start] for start in range(0, _REACH + 1, STEPS_A_CELL)]


def _signs(detail: NDArray[np.float32]) -> NDArray[np.uint64]:
    """The hash of the patch that starts at each step."""
    cells = _shifts((detail.T > 0).astype(np.uint8))
    lines = _shifts(np.bitwise_or.reduce([cell << n for n, cell in enumerate(cells)]).T.astype(np.uint64))
    return np.asarray(np.bitwise_or.reduce([line << n * PATCH_CELLS for n, line in enumerate(lines)]))
