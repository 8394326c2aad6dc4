"""A vessel as the source: fit the drift that carries a stretch of its track onto the slick."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from scipy.special import logsumexp, softmax

from seaglint.attribution.candidate import LEAST_ODDS, Candidate, compass
from seaglint.attribution.drift import ExpectedDrift
from seaglint.attribution.pairings import Pairings, SampledTrack
from seaglint.attribution.scorer import Scorer
from seaglint.attribution.slick_line import MODES, SlickLine
from seaglint.attribution.tracks import Track
from seaglint.findings.leads import LOOK_BACK_H
from seaglint.readers.geolocation import Floats

MOST_PAIRINGS, HOPELESS = 1500, 14
"""Bends are compared for only so many pairings, and none whose ends fit this much worse than the best."""
NEAR_M, UNDER_WAY_M = 15_000, 2000
SHOWN_S, TOLD_GAP_S = 3600, 900


@dataclass(frozen=True)
class TrackFit:
    """The pairings whose ends fit best, with how the slick bends away from each."""

    pairings: Pairings
    misfits_m: Floats
    unsure_m: Floats
    blur_m: float
    likelihoods: Floats
    """Their logarithms."""

    @classmethod
    def of(
        cls, track: Track, slick: SlickLine, drift: ExpectedDrift, scorer: Scorer, least: float = -np.inf
    ) -> Self | None:
        """None if its oil could not have reached both ends, or if its likelihood cannot reach `least`."""
        if not (sampled := SampledTrack.of(track, slick, drift)):
            return None
        if not len((pairings := sampled.pairings(slick)).steps):
            return None
        blur_m = float(np.hypot(sampled.step_m / 2, slick.width_m / 2))
        ends = scorer.of_ends(pairings, slick.length_m, blur_m, slick.taper, drift.spread)
        best = np.argsort(-ends)[:MOST_PAIRINGS]
        best = best[ends[best] > ends.max() - HOPELESS]
        pairings = pairings[best]
        exact = np.zeros((len(best), MODES)), np.zeros(len(best))
        if (
            logsumexp(ends[best] + scorer.of_bends(pairings.ages_s, *exact, slick.length_m, slick.width_m))
            < least
        ):
            return None
        misfits_m, unsure_m = sampled.misfits(pairings, slick)
        bends = scorer.of_bends(pairings.ages_s, misfits_m, unsure_m, slick.length_m, slick.width_m)
        return cls(pairings, misfits_m, unsure_m, blur_m, ends[best] + bends)


def vessel_candidates(
    tracks: Sequence[Track], slick: SlickLine, drift: ExpectedDrift, scorer: Scorer
) -> list[Candidate]:
    traffic = traffic_near(tracks, slick)
    return list(filter(None, (_candidate(track, slick, drift, scorer, traffic) for track in tracks)))


def traffic_near(tracks: Sequence[Track], slick: SlickLine) -> int:
    """The vessels that were under way near the slick, in the hours before the scene."""
    recent = (one.places[(one.times_s < 0) & (one.times_s > -LOOK_BACK_H * 3600)] for one in tracks)
    moving = (places for places in recent if len(places) and np.abs(places - places[0]).max() > UNDER_WAY_M)
    return sum(bool(np.abs(places[:, None] - slick.points[::4]).min() < NEAR_M) for places in moving)


def _candidate(
    track: Track, slick: SlickLine, drift: ExpectedDrift, scorer: Scorer, traffic: int
) -> Candidate | None:
    base = float(scorer.log_odds(0, slick.bends_m, slick.length_m, slick.width_m, traffic)[0])
    least = (np.log(LEAST_ODDS / 2) - base) / scorer.temper
    if not (fit := TrackFit.of(track, slick, drift, scorer, least)):
        return None
    if (summed := logsumexp(fit.likelihoods)) < least:
        return None
    # The pairing nearest to the others that fit, so that a lone sharp peak does not set the age.
    weights, ages = softmax(fit.likelihoods), fit.pairings.ages_s
    likely = np.argsort(-weights)[:50]
    best = likely[(np.abs(ages[likely, None] - ages[likely]).sum(-1) @ weights[likely]).argmin()]
    ages_s = ages[best]
    drift_ms = complex((fit.pairings.drifts_m[best] + drift.after(ages_s)).sum() / ages_s.sum())
    young_h, old_h = np.round(ages_s / 3600, 1).tolist()
    reason = (
        f"Its track follows the slick to about {_rounded(fit.misfits_m[best])} m, "
        f"if the oil drifted at {abs(drift_ms):.2f} m/s towards the {compass(drift_ms)}. "
        + (
            f"The slick would be {young_h:g} to {old_h:g} hours old."
            if young_h
            else f"It was at the slick's head, and the other end would be {old_h:g} hours old."
        )
        + _gap_text(track, ages_s)
    )
    return Candidate(
        "vessel",
        track.id,
        track.name,
        float(base + scorer.temper * summed),
        reason,
        complex(track.at(-ages_s[0])),
        _shown(track, ages_s),
        (young_h, old_h),
        drift_ms,
    )


def _gap_text(track: Track, ages_s: Floats) -> str:
    during = (track.times_s[1:] > -ages_s[1]) & (track.times_s[:-1] < -ages_s[0])
    gap_s = np.diff(track.times_s)[during].max(initial=0)
    return f" The files have no position of it for {gap_s / 60:.0f} minutes of that." * bool(
        gap_s > TOLD_GAP_S
    )


def _shown(track: Track, ages_s: Floats) -> tuple[complex, ...]:
    """From an hour before the stretch that fits, to the scene's time."""
    first, last = max(-ages_s[1] - SHOWN_S, track.times_s[0]), max(min(track.times_s[-1], 0), -ages_s[0])
    places = track.at(np.r_[first, track.times_s[(track.times_s > first) & (track.times_s < last)], last])
    line = shapely.LineString(np.column_stack([places.real, places.imag])).simplify(40)
    return tuple(shapely.get_coordinates(line) @ np.array([1, 1j]))


def _rounded(bends_m: Floats) -> str:
    """Their root mean square along the line."""
    return f"{max(round(np.linalg.norm(bends_m) / 2**0.5, -1), 50):,.0f}"
