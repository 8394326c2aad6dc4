"""A bright target's middle, length and axis, from the source's own pixels around it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seaglint.readers.lut import Plane

COARSEST_PIXEL_M = 30
"""On coarser pixels a ship is a blob, whatever its size."""
ABOVE_SEA, BELOW_HULL = 5.0, 0.06
"""A pixel of the hull has the first share of the sea's power, and the second of the hull's typical power."""
GAP_M, HALF_BEAM_M, BLUR_M = 30, 25, 15
"""Dots this near are one hull. The radar's blur adds the last to its length."""
LEAST_ELONGATION, FEWEST_PIXELS_LONG = 1.4, 3
_ANGLES = np.radians(np.arange(0, 180, 3))


@dataclass(frozen=True)
class Hull:
    middle_px: NDArray[np.float64]
    """Its row and column."""
    length_m: float | None
    axis: tuple[float, float] | None
    """In metres down and across. None if it is about as wide as it is long."""


def measure_hull(contrast: Plane, peak: tuple[int, int], pixel_m: tuple[float, float]) -> Hull:
    """`contrast` is the power over the sea's, and `peak` the target's brightest pixel in it."""
    from scipy import ndimage

    def hull_above(level: float) -> NDArray[np.bool_]:
        bright = contrast >= min(level, contrast[peak])
        # Sidelobes are thin lines, and speckle is lone pixels.
        if (solid := ndimage.binary_opening(bright, np.ones((2, 2))))[peak]:
            bright = solid
        reach = [max(round(GAP_M / side), 1) for side in pixel_m]
        parts = ndimage.label(ndimage.maximum_filter(bright, reach), np.ones((3, 3)))[0]
        return np.asarray(bright & (parts == parts[peak]))

    typical = float(np.quantile(contrast[hull_above(ABOVE_SEA)], 0.8))
    level = max(ABOVE_SEA, BELOW_HULL * typical)
    hull = hull_above(level)
    points = np.argwhere(hull) * np.array(pixel_m)
    weights = np.log(np.clip(contrast[hull], level, max(typical, level)) / level) + 0.3
    middle = np.average(points, 0, weights)
    # The strip that holds most of it leaves out the cross of sidelobes, which would turn a principal axis.
    across = (points - middle) @ np.array([-np.sin(_ANGLES), np.cos(_ANGLES)])
    best = (weights @ np.exp(-((across / HALF_BEAM_M) ** 2))).argmax()
    axis = np.array([np.cos(_ANGLES[best]), np.sin(_ANGLES[best])])
    on_hull = np.abs(across[:, best]) <= max(HALF_BEAM_M, *pixel_m, np.abs(across[:, best]).min())
    along = (points[on_hull] - middle) @ axis
    extent_m, beam_m = (np.ptp(values) + min(pixel_m) for values in (along, across[on_hull, best]))
    is_resolved = extent_m >= FEWEST_PIXELS_LONG * min(pixel_m)
    return Hull(
        (middle + axis * (along.min() + along.max()) / 2) / pixel_m,
        float(extent_m - BLUR_M) if is_resolved else None,
        (axis[0], axis[1]) if is_resolved and extent_m >= LEAST_ELONGATION * beam_m else None,
    )
