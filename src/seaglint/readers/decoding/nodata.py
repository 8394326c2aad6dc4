"""Values that are no measurement, whether or not the file says so."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
# Fill values in common use. None of them is a possible backscatter in any units.
SENTINELS = (-99, -999, -9999, -99999, -32767, -32768, -(2**31))
HUGE = 1e30


def has_value(
    values: NDArray[Any], nodata: tuple[float, ...] = (), sentinels: tuple[int, ...] = SENTINELS
) -> Mask:
    """False at NaN, infinity, `nodata` and the usual untagged fill values, such as -9999."""
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind in "fi" and sentinels and (values <= max(sentinels)).any():
            nodata = (*nodata, *sentinels)
        tests = [np.abs(values) < HUGE] if values.dtype.kind in "fc" else []
        # A whole number is compared in the values' own type, which is several times faster than as a float.
        tests += [values != (int(fill) if abs(fill) < 2**32 and fill % 1 == 0 else fill) for fill in nodata]
    valid: Mask = tests.pop() if tests else np.ones(values.shape, bool)
    for test in tests:
        valid &= test
    return valid


def sample_rows(height: int, count: int) -> list[int]:
    """Rows spread down an image. Overviews will not do for a sample: averaging hides the speckle."""
    return sorted({int((row + 0.5) * height / count) for row in range(count)})


def eroded(mask: Mask) -> Mask:
    """The mask without the pixels that touch an unset one. The image's own edge takes nothing away."""
    rows = mask.copy()
    rows[1:] &= mask[:-1]
    rows[:-1] &= mask[1:]
    kept = rows.copy()
    kept[:, 1:] &= rows[:, :-1]
    kept[:, :-1] &= rows[:, 1:]
    return kept
