"""Find untagged gaps in a mosaic: zeros that cross the sea from side to side between two straight lines."""

import numpy as np
from numpy.typing import NDArray

from seaglint.readers.decoding.nodata import Mask, eroded

SHORTEST_PX = 48
STRAIGHT_PX = 0.5
"""The scatter of a straight side's pixels about its line. No slick is so even."""


def find_gaps(black: Mask, valid: Mask, amplitude: NDArray[np.float32]) -> Mask | None:
    """`black` marks the valid pixels that hold no signal."""
    if np.count_nonzero(black) < SHORTEST_PX or not _has_sharp_sides(black, amplitude):
        return None
    ends, sea = black & ~eroded(valid), valid & ~black
    ends[[0, -1]], ends[:, [0, -1]] = black[[0, -1]], black[:, [0, -1]]
    if np.count_nonzero(ends) < 2:
        return None
    from scipy.ndimage import find_objects, label

    blocks, _ = label(black, np.ones((3, 3)))
    gaps, boxes, sides = np.zeros_like(black), find_objects(blocks), black & ~eroded(~sea) & ~ends
    for number in np.flatnonzero(np.bincount(blocks[ends]) >= 2):
        block = blocks[box := boxes[number - 1]] == number
        if _is_gap(np.argwhere(block & sides[box]), np.argwhere(block & ends[box]), np.argwhere(block)):
            gaps[box] |= block
    return gaps if gaps.any() else None


def _has_sharp_sides(black: Mask, amplitude: NDArray[np.float32]) -> bool:
    """Sea that is clipped to black fades into it. This spares it the search, and scipy's import."""
    level = max(amplitude[::8, ::8].mean(), np.finfo(np.float32).tiny)
    for dark, image in ((black[::8], amplitude[::8]), (black.T[::8], amplitude.T[::8])):
        steps = np.count_nonzero(dark[:, :-1] & (image[:, 1:] > level / 2))
        if steps >= max(SHORTEST_PX / 8, np.count_nonzero(dark[:, :-1] > dark[:, 1:]) / 2):
            return True
    return False


def _is_gap(sides: NDArray[np.intp], ends: NDArray[np.intp], block: NDArray[np.intp]) -> bool:
    if len(sides) < SHORTEST_PX:
        return False
    centre = block.mean(0)
    axes = np.linalg.eigh(np.cov((block - centre).T))[1]
    (across, along), reach = ((sides - centre) @ axes).T, (ends - centre) @ axes[:, 1]
    if np.ptp(along) < SHORTEST_PX or np.ptp(reach) < 0.9 * np.ptp(along):
        return False
    # A gap a pixel or two wide has no sides to tell apart.
    halves = [np.ones(len(along), bool)] if across.std() < 1.2 else [across < 0, across >= 0]
    for half in halves:
        if half.sum() < SHORTEST_PX / 2:
            return False
        miss = across[half] - np.polyval(np.polyfit(along[half], across[half], 1), along[half])
        if miss.std() > STRAIGHT_PX * (3 - len(halves)) + np.ptp(along) / 1000:
            return False
    return True
