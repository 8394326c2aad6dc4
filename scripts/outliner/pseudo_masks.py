"""Masks for real oil chips, which come with a label only: the darkest features of such a chip are its oil."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import resize

IGNORED = -1
"""The target of a pixel that could be either, and adds nothing to the loss."""


def pseudo_mask(chip: Chip) -> NDArray[np.int8] | None:
    """1 on oil, 0 on sea and IGNORED where in doubt. None if nothing stands out clearly."""
    valid = ndimage.binary_erosion(chip.valid, iterations=4, border_value=1)
    if valid.mean() < 0.3:
        return None
    image = np.where(valid, chip.amplitude, np.median(chip.amplitude[valid])).astype(np.float32)
    coarse = ndimage.percentile_filter(resize(image, 16), 60, 9, mode="reflect")
    level = np.maximum(resize(ndimage.gaussian_filter(coarse, 1), len(image)), 1e-3)
    fine, smooth = (1 - ndimage.gaussian_filter(image, sigma) / level for sigma in (0.8, 1.6))
    fine, smooth = fine - np.median(fine[valid]), smooth - np.median(smooth[valid])
    noise, deepest = 1.48 * np.median(np.abs(smooth[valid])), smooth.max()
    if deepest < 6.5 * noise:
        return None
    dark = (fine > max(0.36 * deepest, 2.5 * noise)) & (smooth > 2.5 * noise) & valid
    pieces, _ = ndimage.label(dark, np.ones((3, 3)))
    oil = np.isin(pieces, pieces[dark & (smooth > max(0.6 * deepest, 5.5 * noise))])
    if not 20 <= oil.sum() <= 0.4 * valid.sum():
        return None
    faint, _ = ndimage.label(smooth > 2.5 * noise)
    doubtful = np.isin(faint, faint[smooth > 4 * noise]) & (faint > 0)
    return np.where(oil, 1, np.where(doubtful, IGNORED, 0)).astype(np.int8)
