"""Dark features from a streak of two pixels to a spill of a thousand: the network, over an image pyramid.

The network sees features up to about 40 pixels wide. A wider one is found in an averaged image, and its edge
is then set on the full image, halfway between its own level and the sea's.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from seaglint.scenes.multilook import block_sums
from seaglint.slicks.outliner.inputs import Mask, Plane
from seaglint.slicks.outliner.network import slick_logits

Window = tuple[slice, slice]
EIGHT_WAYS = np.ones((3, 3), bool)
STEP = 3
LEVELS = 3
SMALLEST_IMAGE_PX = 24
EDGE_LOGIT = -0.5
"""A pixel above this is part of a feature."""
SEED_LOGIT = 2.0
"""A feature must reach this somewhere."""
WIDE_PX = 5
"""Of an averaged image, only what is this wide counts: finer images outline the rest better."""


def outline(amplitude: Plane, valid: Mask) -> Plane:
    """Log-odds for each pixel, over all scales. Features are where they exceed EDGE_LOGIT."""
    logits = slick_logits(amplitude, valid)
    total, count = np.where(valid, amplitude, 0), valid
    for level in range(1, LEVELS + 1):
        if min(count.shape) < STEP * SMALLEST_IMAGE_PX:
            break
        factor = STEP**level
        total, count = block_sums(total, STEP, STEP), block_sums(count, STEP, STEP)
        averaged, seen = total / np.maximum(count, 1), count >= factor**2 / 2
        coarse = slick_logits(averaged, seen)
        for window, feature in _wide_features(coarse):
            full = _magnified(window, factor)
            inside = _sharpened(feature, averaged[window], seen[window], amplitude[full], valid[full], factor)
            strength = np.percentile(coarse[window][feature], 90)
            np.maximum(logits[full], strength, out=logits[full], where=inside)
    return logits


def widened(window: Window, margin_px: int) -> Window:
    rows, columns = (slice(max(0, span.start - margin_px), span.stop + margin_px) for span in window)
    return rows, columns


def _wide_features(logits: Plane) -> Iterator[tuple[Window, Mask]]:
    pieces, _ = ndimage.label(logits > EDGE_LOGIT, EIGHT_WAYS)
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        window = widened(box, 6)
        piece = pieces[window] == number
        core = ndimage.minimum_filter(piece, WIDE_PX)
        if core.any() and logits[window][core].max() > SEED_LOGIT:
            yield window, piece


def _magnified(window: Window, factor: int) -> Window:
    rows, columns = (slice(span.start * factor, span.stop * factor) for span in window)
    return rows, columns


def _sharpened(
    feature: Mask, averaged: Plane, seen: Mask, amplitude: Plane, valid: Mask, factor: int
) -> Mask:
    """The wide part of a feature of the averaged image, on the full image's pixels."""
    wide = ndimage.maximum_filter(ndimage.minimum_filter(feature, WIDE_PX), WIDE_PX)
    near = ndimage.maximum_filter(wide, 5)
    around = ndimage.maximum_filter(wide, 11) & ~ndimage.maximum_filter(feature, 3) & seen
    if not around.any():
        return np.zeros_like(valid)
    halfway = (np.median(averaged[wide]) + np.median(averaged[around])) / 2
    excess = np.where(valid, np.minimum(amplitude - halfway, halfway), 0)
    for _ in range(2):
        excess = ndimage.uniform_filter(excess, 3 + 2 * (factor // 6))
    height, width = valid.shape
    near, core = (
        mask.repeat(factor, 0)[:height].repeat(factor, 1)[:, :width]
        for mask in (near, ndimage.minimum_filter(feature, WIDE_PX))
    )
    pieces, count = ndimage.label((excess < 0) & near & valid, EIGHT_WAYS)
    kept = np.zeros(count + 1, bool)
    kept[pieces[core]], kept[0] = True, False
    return np.asarray(kept[pieces])
