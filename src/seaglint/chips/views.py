"""Test-time views: fixed orientations and crops of a prepared chip, so that an answer repeats."""

import numpy as np
from PIL import Image

from seaglint.chips.prepare import Prepared

MAX_VIEWS = 64
CROP_SHARE = 0.9
_ORIENTATIONS = ((0, 1), (1, -1), (2, 1), (3, -1), (1, 1), (0, -1), (3, 1), (2, -1))
"""Quarter turns, then 1 or -1 for a mirror; ordered so that the first few differ most."""
_CORNERS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0), (0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1))


def views(image: Prepared, count: int, turn: bool = True) -> Prepared:
    """The first `count` views, stacked. The first is the whole chip.

    Eight orientations of the whole chip come first, then eight of each crop: 32 views are 8 times 4.
    Without `turn`, every view is a different crop of the upright chip.
    """
    orientations = _ORIENTATIONS if turn else _ORIENTATIONS[:1]
    crops = [_crop(image, number) for number in range(-(-count // len(orientations)))]
    stack = [np.rot90(crop, quarters)[:, ::step] for crop in crops for quarters, step in orientations]
    return np.stack(stack[:count])


def _crop(image: Prepared, number: int) -> Prepared:
    if number == 0:
        return image
    ring, corner = divmod(number - 1, len(_CORNERS))
    size_px = len(image)
    # Each further ring of crops is a little wider, so that no two of 64 upright views are alike.
    side = size_px * (CROP_SHARE + ring / 64)
    top, left = ((size_px - side) * share for share in _CORNERS[corner])
    box = (left, top, left + side, top + side)
    return np.asarray(Image.fromarray(image).resize((size_px, size_px), Image.Resampling.BICUBIC, box))
