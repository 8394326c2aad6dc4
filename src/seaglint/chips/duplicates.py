"""Find chips that are duplicates of one another or overlap, so that a split keeps them on one side.

Duplicates share their fine texture, which distinct chips never do, however alike their gradients, masks or
targets. So a chip is reduced to the signs of its fine detail, on a fixed grid.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seaglint.chips.chip import Chip
from seaglint.chips.overlaps import Landmarks, landmarks, overlapping
from seaglint.chips.splits import connected_groups

GRID = 48
SAME_TEXTURE = 0.5
FEWEST_CELLS = 150
CANDIDATES = 6
BLOCK_ROWS = 256
_COSINES = np.cos(np.pi * np.outer(np.arange(8, 30), np.arange(GRID) + 0.5) / GRID).astype(np.float32)
_UPPER = np.triu_indices(len(_COSINES))


@dataclass(frozen=True, eq=False)
class Signature:
    """A few kilobytes that stand for a chip."""

    digest: str
    texture: NDArray[np.int8]
    """The sign of the fine detail in each cell; 0 where the chip is flat or masked."""
    landmarks: Landmarks


def digest(chip: Chip) -> str:
    """A checksum of the pixels and the mask, whatever file they came from."""
    pixels = chip.amplitude if chip.valid.all() else np.where(chip.valid, chip.amplitude, np.float32(-1))
    checksum = hashlib.sha256(repr(pixels.shape).encode())
    checksum.update(np.ascontiguousarray(pixels, "<f4").data)
    return checksum.hexdigest()[:32]


def signature(chip: Chip) -> Signature:
    """What `find_duplicates` needs to know of a chip."""
    return Signature(digest(chip), _texture(chip), landmarks(chip))


def find_duplicates(
    signatures: Sequence[Signature], whole: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """A number for each chip, from 0, shared with its duplicates and the crops that overlap it.

    `whole` is the result of `whole_duplicates`, for a caller that has it already.
    """
    if not signatures:
        return np.zeros(0, np.intp)
    distinct = np.unique(_originals(signatures))
    crops = distinct[overlapping([signatures[i].landmarks for i in distinct])]
    groups = whole_duplicates(signatures) if whole is None else whole
    return connected_groups(groups[crops], groups.max() + 1)[groups]


def whole_duplicates(signatures: Sequence[Signature]) -> NDArray[np.intp]:
    """A number for each chip, from 0, shared with those that show the same picture from edge to edge."""
    distinct, inverse = np.unique(_originals(signatures), return_inverse=True)
    pairs = list(_similar_pairs([signatures[i].texture for i in distinct]))
    return connected_groups(pairs, len(distinct))[inverse]


def _originals(signatures: Sequence[Signature]) -> list[int]:
    first: dict[str, int] = {}
    return [first.setdefault(item.digest, index) for index, item in enumerate(signatures)]


def _texture(chip: Chip) -> NDArray[np.int8]:
    pixels = chip.amplitude if chip.valid.all() else np.where(chip.valid, chip.amplitude, np.float32(0))
    image = Image.fromarray(np.ascontiguousarray(pixels, np.float32))
    cells = np.asarray(image.resize((GRID + 2, GRID + 2), Image.Resampling.BILINEAR), np.float64)
    # The second difference along both axes is blind to gradients, to stripes and to level.
    across = np.diff(cells, 2, axis=1)
    detail = np.diff(across, 2, axis=0)
    windows = np.lib.stride_tricks.sliding_window_view
    flat = windows(np.abs(across) <= 1e-6 * cells[:, 1:-1], 3, axis=0).any(axis=-1)
    flat |= windows(np.abs(np.diff(cells, 2, axis=0)) <= 1e-6 * cells[1:-1], 3, axis=1).any(axis=-1)
    return np.where(flat, 0, np.sign(detail)).astype(np.int8)


def _spectrum(texture: NDArray[np.int8]) -> NDArray[np.float32]:
    """The sizes of the texture's cosine terms, which no flip or quarter turn changes."""
    sizes = np.abs(_COSINES @ texture @ _COSINES.T)
    return np.asarray((sizes + sizes.T)[_UPPER], np.float32)


def _similar_pairs(textures: list[NDArray[np.int8]]) -> Iterator[tuple[int, int]]:
    """Pairs with one texture. Only each chip's nearest few by spectrum are compared in full."""
    count = min(CANDIDATES, len(textures) - 1)
    if not count:
        return
    spectra = np.stack([_spectrum(texture) for texture in textures])
    spectra -= spectra.mean(axis=1, keepdims=True)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-9
    for start in range(0, len(textures), BLOCK_ROWS):
        for index, similarity in enumerate(spectra[start : start + BLOCK_ROWS] @ spectra.T, start):
            similarity[index] = -np.inf
            nearest = _highest(similarity, count)
            agreement = _agreement(textures[index], np.stack([textures[other] for other in nearest]))
            yield from ((index, int(other)) for other in nearest[agreement > SAME_TEXTURE])


def _highest(values: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The indices of the highest few, which are struck out. Several times as fast as a partition."""
    indices = np.empty(count, np.intp)
    for rank in range(count):
        indices[rank] = values.argmax()
        values[indices[rank]] = -np.inf
    return indices


def _agreement(texture: NDArray[np.int8], others: NDArray[np.int8]) -> NDArray[np.float32]:
    """The correlation of `texture` with each of `others`, in the best of its eight orientations."""
    turns = [side[::y, ::x] for side in (texture, texture.T) for y in (1, -1) for x in (1, -1)]
    mine = np.array(turns, np.float32).reshape(8, -1)
    theirs = others.reshape(len(others), -1).astype(np.float32)
    cells = np.sqrt(np.count_nonzero(texture) * np.abs(theirs).sum(axis=1))
    return np.asarray((mine @ theirs.T).max(axis=0) / np.maximum(cells, FEWEST_CELLS), np.float32)
