"""Find pixels that hold no measurement, whether or not the file says so."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
# Fill values in common use. None of them is a possible backscatter in any units.
SENTINELS = (-99, -999, -9999, -99999, -32767, -32768, -(2**31))
HUGE = 1e30
ZERO_DB = -90.0
SMALLEST_FILL_SHARE = 0.002


def has_value(values: NDArray[Any], nodata: float | None = None) -> Mask:
    """False at NaN, infinity, `nodata` and the usual untagged fill values, such as -9999."""
    valid = np.ones(values.shape, bool)
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind in "fc":
            valid &= np.abs(values) < HUGE
        if values.dtype.kind in "fi" and (values <= max(SENTINELS)).any():
            for sentinel in SENTINELS:
                valid &= values != sentinel
        if nodata is not None:
            valid &= values != float(nodata)
    return valid


def is_picture(values: NDArray[Any]) -> bool:
    """Whether `values` are an 8-bit picture, however rescaled. There, black is calm sea and not fill."""
    if values.dtype.itemsize == 1:
        return True
    if np.unique(values.ravel()[:: values.size // 4096 | 1]).size > 256:
        return False
    levels = np.unique(values)
    if levels.size > 256:
        return False
    # Raw digital numbers over a calm sea have few levels too, but consecutive ones that are not cut at 255.
    raw = values.dtype.kind in "iu" and (np.diff(levels) == 1).any() and levels[-1] != 255
    return not raw


def zero_fill(values: NDArray[Any], amplitude: NDArray[np.float32], valid: Mask, units: str) -> Mask:
    """Where an export wrote 0 for "outside the scene" without tagging it."""
    nothing = np.zeros(values.shape, bool)
    if values.dtype.itemsize == 1:
        return nothing
    zero = values == 0
    if units == "db":
        zero |= values <= ZERO_DB
    zero &= valid
    if zero.mean() < SMALLEST_FILL_SHARE:
        return nothing
    # In dB a zero is bright, so a picture's block of them is fill too, unless it is that picture's white.
    if is_picture(values[valid]):
        if units != "db" or ((values[valid] <= 0).all() and values[valid & ~zero].max(initial=-99) > -1):
            return nothing
        zero &= values == 0
    # Only solid blocks: noise removal scatters zeros through a dark slick, and those are measurements.
    solid = ~_grow(valid & ~zero, 2) & zero
    block: Mask = _grow(solid, 4) & zero
    reach = _grow(block, 1) & ~valid
    at_edge = reach.any() or block[[0, -1]].any() or block[:, [0, -1]].any()
    if block.mean() < SMALLEST_FILL_SHARE or not at_edge:
        return nothing
    # Sea clipped to black fades into the black, whereas fill cuts it off at full brightness.
    sea = valid & ~block
    rim = _grow(block, 2) & sea
    if rim.any() and np.median(amplitude[rim]) < 0.25 * np.median(amplitude[sea]):
        return nothing
    return block


def _grow(mask: Mask, pixels: int) -> Mask:
    grown = mask.copy()
    for view in (grown, grown.T):
        for _ in range(pixels):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return grown
