"""The ways in which a stretch of a track could have become a slick, by where its two ends were left."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from seaglint.attribution.drift import ExpectedDrift
from seaglint.attribution.slick_line import SHARES, Places, SlickLine
from seaglint.attribution.tracks import EVERY_S, Track
from seaglint.readers.geolocation import Floats

FASTEST_DRIFT_MS, SLACK_M = 0.8, 1500
"""No oil is looked for further than this from where the expected drift would take it."""
WANDER_MS = 1.0
"""How fast a vessel may leave the straight line across a gap in its AIS, beside a share of its speed."""
STEP_M, MOST_STEPS, LONGEST_STEP_S, SHORTEST_S = (120, 400), 260, 300, 60


@dataclass(frozen=True)
class Pairings:
    """One row for each choice of the two moments. The first column is of the head, the younger end."""

    ages_s: Floats
    drifts_m: Places
    """How far each end lies from where the vessel was, beyond the expected drift."""
    unsure_m: Floats
    """How far the vessel may have been from there, for want of reports."""
    spans_s: Floats
    """The time that each end stands for."""
    head_is_last: NDArray[np.bool_]
    """Which end of the slick's line is its head."""
    steps: NDArray[np.intp]
    """Each end's index in the sampled track."""

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class SampledTrack:
    """Where a vessel was while its oil could reach a slick, at even steps of distance, the latest first."""

    ages_s: Floats
    places: Places
    """Moved by the expected drift."""
    unsure_m: Floats
    spans_s: Floats
    step_m: float

    @classmethod
    def of(cls, track: Track, slick: SlickLine, drift: ExpectedDrift) -> Self | None:
        ages_s, places, unheard_s = track.past
        if len(ages_s) < 2:
            return None
        places = places + drift.after(ages_s)
        distances_m = np.abs(places[:, None] - slick.points[::4]).min(1) - slick.length_m / 12
        near = distances_m < reach_m(ages_s)
        if near.sum() < 2:
            return None
        moved_m = np.append(0, np.abs(np.diff(places)) * (np.diff(ages_s) == EVERY_S)) * near
        step_m = max(np.clip(slick.length_m / 80, *STEP_M), moved_m.sum() / MOST_STEPS)
        progress = np.maximum(moved_m / step_m, EVERY_S / LONGEST_STEP_S * near).cumsum()[near]
        _, firsts, counts = np.unique(progress.astype(int), return_index=True, return_counts=True)
        kept = np.flatnonzero(near)[firsts]
        unsure_m = unheard_s[kept] * (WANDER_MS + np.abs(track.velocity_at(-ages_s[kept])) / 4)
        return cls(ages_s[kept], places[kept], unsure_m, EVERY_S * counts.astype(float), float(step_m))

    def pairings(self, slick: SlickLine) -> Pairings:
        offsets = slick.points[[0, -1]] - self.places[:, None]
        near = np.abs(offsets) < reach_m(self.ages_s)[:, None]
        first, last = (at.ravel() for at in np.meshgrid(*map(np.flatnonzero, near.T)))
        apart_s = np.abs(self.ages_s[first] - self.ages_s[last])
        older_s = np.maximum(self.ages_s[first], self.ages_s[last])
        shear_m = np.abs(offsets[first, 0] - offsets[last, 1])
        possible = (apart_s >= SHORTEST_S) & (shear_m < reach_m(apart_s + older_s / 5))
        steps = np.column_stack([first, last])[possible]
        head_is_last = steps[:, 1] < steps[:, 0]
        ends = np.where(head_is_last[:, None], (1, 0), (0, 1))
        steps = np.sort(steps, 1)
        own = self.ages_s[steps], offsets[steps, ends], self.unsure_m[steps], self.spans_s[steps]
        return Pairings(*own, head_is_last, steps)

    def misfits(self, pairings: Pairings, slick: SlickLine) -> tuple[Floats, Floats]:
        """The bends by which the slick departs from each drifted stretch, and how unsure that stretch is."""
        head, tail = pairings.steps.T[..., None]
        dense = head + np.linspace(0, 1, 2 * len(SHARES) - 1) * (tail - head)
        places, ages_s, unsure_m = (
            np.asarray(np.interp(dense, np.arange(len(self.ages_s)), one))
            for one in (self.places, self.ages_s, self.unsure_m)
        )
        aged = (ages_s - ages_s[:, :1]) / (ages_s[:, -1:] - ages_s[:, :1])
        curves = _evenly_spaced(places + pairings.drifts_m[:, :1] + aged * np.diff(pairings.drifts_m))
        curves = np.where(pairings.head_is_last[:, None], curves[:, ::-1], curves)
        return slick.bends_from(curves), np.sqrt(np.mean(unsure_m**2, 1))


def reach_m(ages_s: Any) -> Any:
    return SLACK_M + FASTEST_DRIFT_MS * ages_s


def _evenly_spaced(curves: Places) -> Places:
    """Each row, at SHARES of its own length."""
    reached = np.pad((np.abs(np.diff(curves)) + 1e-6).cumsum(1), ((0, 0), (1, 0)))
    rows = 2 * np.arange(len(curves))[:, None]
    return np.asarray(np.interp(rows + SHARES, (rows + reached / reached[:, -1:]).ravel(), curves.ravel()))
