"""Explanations for people: a heat map laid over its chip, and the page of `predict --explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from seaglint.reports.page import picture, render
from seaglint.results import Prediction

COLD, HOT = np.array([230, 40, 30]), np.array([255, 225, 40])
OPACITY = 0.6


class Near(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def likeness(self) -> float: ...
    @property
    def picture(self) -> NDArray[np.uint8] | None: ...


@dataclass(frozen=True)
class ExplanationView:
    """What the macros of `why.html` show of one chip."""

    picture: str
    nearest: Sequence[Mapping[str, object]]
    """Those with a picture: a name alone tells a reader nothing."""

    @classmethod
    def of(
        cls, grey: NDArray[np.uint8], heat: NDArray[np.float32], nearest: Sequence[Near]
    ) -> "ExplanationView":
        shown = [
            {"name": one.name, "label": one.label, "likeness": one.likeness, "picture": picture(one.picture)}
            for one in nearest
            if one.picture is not None
        ]
        return cls(picture(side_by_side(grey, heat)), shown)


def side_by_side(grey: NDArray[np.uint8], heat: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The chip, and beside it the chip under its heat map: colour alone would hide a thin slick."""
    plain, heat = grey[..., None].repeat(3, 2), heat[..., None]
    overlay = plain + OPACITY * heat * (COLD + (HOT - COLD) * heat**2 - plain)
    gap = np.full((len(grey), 4, 3), 255)
    return np.hstack([plain, gap, overlay]).astype(np.uint8)


def explanation_page(
    model: str, counts: Mapping[str, int], shown: Sequence[tuple[Prediction, ExplanationView]]
) -> str:
    """`counts` is how many chips got each label, where "" is no answer."""
    by_label = {label: [pair for pair in shown if pair[0].label == label] for label in counts if label}
    return render("explanation.html", model=model, counts=counts, by_label=by_label)
