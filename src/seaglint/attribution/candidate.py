"""Candidates of every kind, ranked on one scale."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from seaglint.attribution.slick_line import on_earth
from seaglint.findings.geometry import TangentPlane
from seaglint.findings.leads import Lead, LeadKind

MOST_LEADS, LEAST_ODDS, LEAST_SCORE = 5, 0.02, 1e-3
"""A candidate is listed if it has the second against a source that is none of them, and this score."""
CLEAR_LEAD = 3
"""A strong lead is this many times as likely as the next."""
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@dataclass(frozen=True)
class Candidate:
    kind: LeadKind
    id: str
    name: str
    log_odds: float
    """Against a source that is none of the candidates."""
    reason: str
    place: complex
    track: tuple[complex, ...] = ()
    ages_h: tuple[float, float] | None = None
    drift_ms: complex | None = None


def ranked(candidates: Iterable[Candidate], plane: TangentPlane, strong_from: float) -> tuple[Lead, ...]:
    best = {(one.kind, one.id): one for one in sorted(candidates, key=lambda one: one.log_odds)}
    order = sorted(best.values(), key=lambda one: -one.log_odds)
    scores = softmax([*(one.log_odds for one in order), 0])
    is_clear = len(order) < 2 or scores[0] >= CLEAR_LEAD * scores[1]
    return tuple(
        Lead(
            one.kind,
            one.id,
            one.name,
            round(float(score), 3),
            bool(rank == 0 and is_clear and score >= strong_from),
            one.reason,
            on_earth(plane, one.place)[0],
            on_earth(plane, one.track) if one.track else (),
            one.ages_h,
            None if one.drift_ms is None else round(abs(one.drift_ms), 2),
            None if one.drift_ms is None else round(bearing_deg(one.drift_ms)) % 360,
        )
        for rank, (one, score) in enumerate(zip(order[:MOST_LEADS], scores, strict=False))
        if one.log_odds >= np.log(LEAST_ODDS) and score >= LEAST_SCORE
    )


def bearing_deg(direction: complex) -> float:
    return float(90 - np.angle(direction, deg=True)) % 360


def compass(direction: complex) -> str:
    return _COMPASS[round(bearing_deg(direction) / 45) % 8]
