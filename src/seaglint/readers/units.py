"""Tell amplitude, power and dB apart, and convert between them."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

KnownUnits = Literal["amplitude", "power", "db"]

SAMPLE_SIZE = 20_000
# Noise removal leaves power at most about 0.01 below zero, so anything below this is in dB.
LOWEST_POWER = -0.5
# The sea's sigma0 stays under about 1 (0 dB), while pictures and digital numbers run to tens or hundreds.
HIGHEST_MEDIAN_POWER = 2.0
HIGHEST_DB = 60.0
_WORDS: dict[KnownUnits, str] = {
    "db": r"db|decibels?",
    "amplitude": r"amp|amplitude|magnitude|dn",
    "power": r"power|pow|pwr|intensity|(sigma|gamma|beta)_?(0|nought|naught)",
}


def units_named(text: str) -> KnownUnits | None:
    """The units that a band's name or metadata states, as in `Sigma0_VV_db` or `Amplitude_HH`."""
    for units, words in _WORDS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", text.lower()):
            return units
    return None


def guess_units(values: NDArray[Any], hint: str = "") -> KnownUnits:
    """The likeliest units of `values`: valid pixels in their stored type. `hint` is the band's name and unit.

    The rule is set out in docs/inputs.md.
    """
    if values.dtype.kind in "cub":
        return "amplitude"
    sample = values.ravel()[:: values.size // SAMPLE_SIZE | 1].astype(np.float64)
    # Zero is the commonest fill, also in dB, and says nothing about the units.
    sample = sample[np.isfinite(sample) & (sample != 0)]
    named = units_named(hint)
    if not sample.size:
        return named or "amplitude"
    low, median, high = np.percentile(sample, [0.5, 50, 99.5])
    if median < LOWEST_POWER or named == "db":
        return "db"
    if values.dtype.kind == "i":
        return "amplitude"
    if low < LOWEST_POWER and high < HIGHEST_DB:
        return "db"
    if named:
        return named
    picture = _whole(sample) or (low < high <= 1 and _whole(sample * 255))
    return "amplitude" if picture or median > HIGHEST_MEDIAN_POWER else "power"


def to_amplitude(values: NDArray[Any], units: str) -> NDArray[np.float32]:
    """`values` as amplitude. Negative power, which noise removal leaves, becomes 0; NaN stays NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind == "c":
            return np.asarray(np.abs(values), np.float32)
        result = values.astype(np.float32)
        if units == "db":
            result *= np.float32(np.log(10) / 20)
            return np.exp(result, out=result)
        if values.dtype.kind not in "ub":
            np.maximum(result, 0, out=result)
        return np.sqrt(result, out=result) if units == "power" else result


def to_power(values: NDArray[Any], units: str) -> NDArray[np.float32]:
    """`values` as power. Negative power is kept, so that averages near the noise floor stay unbiased."""
    with np.errstate(over="ignore"):
        if units == "power" and values.dtype.kind != "c":
            return values.astype(np.float32)
        return np.square(to_amplitude(values, units))


def _whole(values: NDArray[np.float64]) -> bool:
    return bool(np.all(np.abs(values - np.rint(values)) < 1e-4) and np.abs(values).max() > 0.5)
