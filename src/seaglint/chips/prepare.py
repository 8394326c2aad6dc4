"""From a chip of any size and gain to the square image that a network sees."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seaglint.chips.chip import Chip
from seaglint.errors import SeaglintError

Prepared = NDArray[np.float32]

NEUTRAL = 0.0
"""The level of the chip's median, which also fills whatever is masked."""
PERCENTILES = (0.5, 50, 99.5)
SPAN = 4.0
LIMIT = 4.0
MIN_CONTRAST = 0.35
MIN_VALID_SHARE = 0.05
MIN_SIDE_PX = 8
MIN_DIVISOR = 1e-6
KEPT_WEIGHT = 0.25
"""A resized pixel counts as valid if this much of what it averages was."""


def resize(image: NDArray[np.float32], size_px: int) -> NDArray[np.float32]:
    """The whole image as a square, antialiased."""
    return np.asarray(Image.fromarray(image).resize((size_px, size_px), Image.Resampling.BILINEAR))


def shrink(chip: Chip, size_px: int) -> Chip:
    """The whole chip as a square, averaging valid pixels only. A blank chip is refused."""
    refuse_blank(chip)
    if chip.valid.all():
        image = resize(np.asarray(chip.amplitude, np.float32), size_px)
        return Chip(image, np.ones(image.shape, bool))
    weight = resize(chip.valid.astype(np.float32), size_px)
    total = resize(np.where(chip.valid, chip.amplitude, 0).astype(np.float32), size_px)
    image = np.asarray(total / np.maximum(weight, np.float32(MIN_DIVISOR)), np.float32)
    return Chip(image, weight >= min(KEPT_WEIGHT, weight.max()))


def prepare(chip: Chip, size_px: int) -> Prepared:
    """Resize the whole chip, centre it on its median and stretch it, which removes gain."""
    small = shrink(chip, size_px)
    image, valid = small.amplitude, small.valid
    # Sorting is vectorised, and so quicker than the selection that it leaves nothing to do.
    ordered = np.sort(image if valid.all() else image[valid], None)
    low, median, high = np.percentile(ordered, PERCENTILES, overwrite_input=True)
    spread = max(high - low, MIN_CONTRAST * median) or float(ordered.max())
    stretched = image - median
    stretched *= SPAN / spread
    prepared = np.asarray(stretched, np.float32).clip(-LIMIT, LIMIT)
    prepared[~valid] = NEUTRAL
    return np.asarray(prepared)


def picture(chip: Chip, size_px: int) -> NDArray[np.uint8]:
    """The prepared chip as 8-bit grey, for people."""
    return np.clip(128 + prepare(chip, size_px) * 48, 0, 255).astype(np.uint8)


def refuse_blank(chip: Chip) -> None:
    if min(chip.valid.shape) < MIN_SIDE_PX:
        raise SeaglintError(f"too small to judge. A chip needs at least {MIN_SIDE_PX} pixels a side.")
    share = np.count_nonzero(chip.valid) / chip.valid.size
    if share < MIN_VALID_SHARE:
        raise SeaglintError(f"no data: {share:.0%} of the pixels are valid. Check the mask and --nodata.")
    if np.ptp(chip.amplitude if share == 1 else chip.amplitude[chip.valid]) == 0:
        raise SeaglintError("blank: every valid pixel has one value. Check the export and --band.")
