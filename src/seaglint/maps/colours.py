"""The colours of classes, in rasters and on pages."""

import colorsys
from collections.abc import Sequence

_FINDINGS = ("#ff9f1c", "#2ec46b", "#21c7e8", "#a678ff", "#ff6ec7", "#3d7bff", "#b5763c", "#a4d92e")
_OIL, BACKGROUND, _UNKNOWN, DARK, MASKED = "#ff3131", "#c9e1f0", "#ffe600", "#2a2f7f", "#8a8f94"


def class_colours(classes: Sequence[str], background: Sequence[str]) -> list[str]:
    """A colour for each class, then for unknown, too dark and too masked sea."""
    fixed = {"oil": _OIL} | dict.fromkeys(background, BACKGROUND)
    others = [name for name in classes if name not in fixed]
    chosen = fixed | {name: _colour(number) for number, name in enumerate(others)}
    return [*(chosen[name] for name in classes), _UNKNOWN, DARK, MASKED]


def _colour(number: int) -> str:
    if number < len(_FINDINGS):
        return _FINDINGS[number]
    return "#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.6, 0.9)).hex()
