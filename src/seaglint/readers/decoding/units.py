"""Tell amplitude, power and dB apart, and convert between them."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError

KnownUnits = Literal["amplitude", "power", "db"]

# Noise removal leaves power at most about 0.01 below zero, so anything below this is in dB.
LOWEST_POWER = -0.5
# The sea's sigma0 stays under about 1 (0 dB), while pictures and digital numbers run to tens or hundreds.
HIGHEST_MEDIAN_POWER = 2.0
HIGHEST_DB = 60.0
WIDEST_DB = 200.0
_WORDS: dict[KnownUnits, str] = {
    "db": r"db|decibels?",
    "amplitude": r"amp|amplitude|magnitude|dn",
    "power": r"power|pow|pwr|intensity|nrcs|(sigma|gamma|beta)[_ ]?(0|nought|naught)",
}


def units_named(text: str) -> KnownUnits | None:
    """The units that a band's name or metadata states, as in `Sigma0_VV_db` or `Amplitude_HH`."""
    for units, words in _WORDS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", text.lower()):
            return units
    return None


def guess_units(values: NDArray[Any], hint: str = "", file_name: str = "") -> KnownUnits:
    """The likeliest units of valid pixels in their stored type, by the rule in docs/inputs.md.

    `hint` is the band's name and unit. A file's name counts for less, since pictures of dB keep the word.
    """
    if values.dtype.kind in "cub":
        return "amplitude"
    sample, named = values.astype(np.float64), units_named(hint)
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
    if is_picture(sample):
        return "amplitude"
    named, large = units_named(file_name), median > HIGHEST_MEDIAN_POWER
    if named == "amplitude" or (named == "db" and large and high < WIDEST_DB / 2):
        return named
    return "amplitude" if large else "power"


def is_picture(values: NDArray[Any]) -> bool:
    """Whether values are grey levels or digital numbers: whole, or multiples of 1/255 up to 1."""
    values = values.astype(np.float64)
    return _whole(values) or (values.min() < values.max() <= 1 and _whole(values * 255))


def refuse_scaled_db(values: NDArray[Any]) -> None:
    """Raise if dB values lie where no radar's do. Their scale cannot be told for sure, and matters."""
    median = float(np.median(values)) if values.size else 0
    if abs(median) > WIDEST_DB or (median < -HIGHEST_DB and _whole(values.astype(np.float64))):
        factor = 10 ** int(np.ceil(np.log10(abs(median) / 45)))
        raise SeaglintError(
            f"values around {median:.0f} cannot be dB. If they are scaled dB, such as dB x {factor}, tag the "
            f"scale (gdal_edit -scale {1 / factor:g}) or divide by it; otherwise set --units or --nodata."
        )


def to_amplitude(values: NDArray[Any], units: str) -> NDArray[np.float32]:
    """`values` as amplitude. Negative power, which noise removal leaves, becomes 0; NaN stays NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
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
        if units == "power":
            return values.astype(np.float32)
        amplitude = to_amplitude(values, units)
        return np.square(amplitude, out=amplitude)


def _whole(values: NDArray[np.float64]) -> bool:
    return bool(np.all(np.abs(values - np.rint(values)) < 1e-4) and np.abs(values).max() > 0.5)
