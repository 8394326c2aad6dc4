"""Choose the band that shows the sea best: the co-polarised one."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.nodata import has_value

Names = Sequence[str | None]
_MASKS = {"datamask", "alpha", "valid"}
_NOT_BACKSCATTER = re.compile(
    r"angle|incidence|mask|alpha|elevation|ratio\b|phase|latitude|longitude|noise|\b(dem|inc|lia|valid)\b"
)


def choose_band(
    names: Names, wanted: int | str | None = None, sample: Callable[[int], NDArray[Any]] | None = None
) -> int:
    """The index, from 0, of the band to read.

    `wanted` is the user's choice: a number from 1, or a name. Otherwise VV, else HH. Where the names do not
    settle it, `sample(index)` gives a band's pixels (a reduced or masked array will do), and the brighter of
    the first two radar bands is taken, since the sea is darker in cross-polarisation. A third band is left
    out because it is usually their ratio.
    """
    if wanted is not None:
        return _find(names, str(wanted).strip())
    words = [_words(name) for name in names]
    radar = [i for i, parts in enumerate(words) if not _NOT_BACKSCATTER.search(" ".join(parts))]
    for polarisation in ("vv", "hh"):
        for index in radar:
            if _polarisations(words[index]) == {polarisation}:
                return index
    radar = [i for i in radar if not _polarisations(words[i])] or radar or list(range(len(names)))
    if sample is None or len(radar) == 1:
        return radar[0]
    levels: dict[int, float] = {}
    for index in radar:
        level = _brightness(sample(index))
        if level is not None:
            levels[index] = level
        if len(levels) == 2:
            break
    return max(levels, key=levels.__getitem__, default=radar[0])


def mask_band(names: Names) -> int | None:
    """The index of a band named as marking valid pixels, such as Copernicus Browser's `dataMask`."""
    return next((i for i, name in enumerate(names) if "".join(_words(name)) in _MASKS), None)


def other_component(names: Names, index: int) -> int | None:
    """Where band `index` is half of a complex pair (SNAP's `i_VV` and `q_VV`), the other half."""
    words = [_words(name) for name in names]
    head, *rest = words[index] or [""]
    partner = [{"i": "q", "q": "i", "real": "imag", "imag": "real"}.get(head), *rest]
    return next((i for i, parts in enumerate(words) if parts == partner), None)


def _find(names: Names, wanted: str) -> int:
    if wanted.isdecimal():
        if 1 <= int(wanted) <= len(names):
            return int(wanted) - 1
    elif asked := _words(wanted):
        words = [_words(name) for name in names]
        if asked in words:
            return words.index(asked)
        matches = [i for i, parts in enumerate(words) if set(asked) <= set(parts)]
        if matches:
            plain = [i for i in matches if len(_polarisations(words[i])) < 2] or matches
            return plain[choose_band([names[i] for i in plain])]
    listed = ", ".join(f"{number} ({name or 'unnamed'})" for number, name in enumerate(names, 1))
    raise SeaglintError(f'no band "{wanted}". Give --band one of: {listed}.')


def _words(name: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", (name or "").casefold())


def _polarisations(words: list[str]) -> set[str]:
    return {"vv", "vh", "hh", "hv"}.intersection(words)


def _brightness(band: NDArray[Any]) -> float | None:
    """A band's median, or None if it is empty, a mask or an incidence angle."""
    values = np.ma.compressed(band[:: max(1, band.shape[0] // 128)])
    values = values[has_value(values) & (values != 0)]
    values = (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)
    if not values.size or values.min() == values.max():
        return None
    median = float(np.median(values))
    # An angle is a smooth ramp, while backscatter has speckle.
    is_angle = values.min() > 10 and values.max() < 65 and np.median(np.abs(np.diff(values))) < 0.005 * median
    return None if is_angle else median
