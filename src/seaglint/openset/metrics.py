"""Figures for a classifier that may answer unknown, with 95% intervals. A high score means known.

Intervals take chips to be independent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959963984540054
RESAMPLES = 1000
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A measured value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ReliabilityBin:
    """The chips whose confidence is above `low` and at most `high`."""

    low: float
    high: float
    chips: int
    confidence: float
    accuracy: Estimate


def wilson_interval(hits: float, n: float) -> Estimate:
    """hits / n, with Wilson's score interval."""
    if n <= 0:
        raise ValueError("A share needs at least one chip.")
    value, pull = float(hits / n), float(Z_95**2 / n)
    centre = (value + pull / 2) / (1 + pull)
    half = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(value, centre - half if hits > 0 else 0.0, centre + half if hits < n else 1.0)


def auroc(known_scores: ArrayLike, unknown_scores: ArrayLike) -> float:
    """The chance that a known chip scores above an unknown one. A tie counts half."""
    known, unknown = _sorted(known_scores), _sorted(unknown_scores)
    beaten = np.searchsorted(unknown, known, "left") + np.searchsorted(unknown, known, "right")
    return float(beaten.mean() / 2 / len(unknown))


def recall_at(known_scores: ArrayLike, unknown_scores: ArrayLike, rate: float) -> float:
    """The share of unknowns rejected by the highest threshold that rejects at most `rate` of the knowns."""
    known, unknown = _sorted(known_scores), _sorted(unknown_scores)
    # Rounded first, because 0.29 * 100 is 28.999999999999996.
    rejected = math.floor(round(rate * len(known), 9))
    return float(np.mean(unknown < known[rejected])) if rejected < len(known) else 1.0


def fpr95(known_scores: ArrayLike, unknown_scores: ArrayLike) -> float:
    """The share of unknowns accepted when 95% of knowns are."""
    return 1 - recall_at(known_scores, unknown_scores, 0.05)


def balanced_accuracy(truth: ArrayLike, answers: ArrayLike) -> float:
    """The mean recall of the classes that occur in `truth`."""
    hits, sizes = _class_hits(truth, answers)
    return float(np.mean(hits / sizes))


# Every resample of a perfect sample is perfect, so a bootstrap alone would claim certainty from ten chips.
# Each interval below therefore also spans a score interval, which never has zero width.


def auroc_interval(known_scores: ArrayLike, unknown_scores: ArrayLike, seed: int = 0) -> Estimate:
    """AUROC, with a bootstrap interval no narrower than Newcombe's (2006, method 5)."""
    known, unknown = _sorted(known_scores), _sorted(unknown_scores)
    value, size = auroc(known, unknown), (len(known) + len(unknown)) / 2
    true = np.append(np.linspace(0, 1, 100_001), value)
    spread = 1 + (size - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * spread / (len(known) * len(unknown))
    plausible = true[(true - value) ** 2 <= Z_95**2 * variance]
    floor = Estimate(value, float(plausible.min()), float(plausible.max()))
    return _spanning(floor, _resampled(auroc, known, unknown, seed))


def recall_interval(
    known_scores: ArrayLike, unknown_scores: ArrayLike, rate: float, seed: int = 0
) -> Estimate:
    """`recall_at`, with a bootstrap interval no narrower than Wilson's."""
    known, unknown = _sorted(known_scores), _sorted(unknown_scores)
    floor = _as_share(recall_at(known, unknown, rate), len(unknown))
    return _spanning(floor, _resampled(lambda k, u: recall_at(k, u, rate), known, unknown, seed))


def fpr95_interval(known_scores: ArrayLike, unknown_scores: ArrayLike, seed: int = 0) -> Estimate:
    """FPR95, with a bootstrap interval no narrower than Wilson's."""
    recall = recall_interval(known_scores, unknown_scores, 0.05, seed)
    return Estimate(1 - recall.value, 1 - recall.high, 1 - recall.low)


def balanced_accuracy_interval(truth: ArrayLike, answers: ArrayLike, seed: int = 0) -> Estimate:
    """Balanced accuracy, with a bootstrap within each class, no narrower than Wilson's interval."""
    hits, sizes = _class_hits(truth, answers)
    recalls = hits / sizes
    draws = np.random.default_rng(seed).binomial(sizes, recalls, (RESAMPLES, len(sizes))) / sizes
    # The number of chips whose plain accuracy would vary as much as this mean of recalls.
    effective = float(len(sizes) ** 2 / np.sum(1 / sizes))
    return _spanning(_as_share(float(recalls.mean()), effective), draws.mean(axis=1))


def reliability(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> list[ReliabilityBin]:
    """How often answers were right, in equal bins of confidence. Empty bins are left out."""
    stated, right = np.asarray(confidence, np.float64), np.asarray(correct, bool)
    position = np.digitize(stated, np.arange(1, bins) / bins, right=True)
    found = []
    for index in np.unique(position).tolist():
        inside = position == index
        chips, mean = int(inside.sum()), float(stated[inside].mean())
        accuracy = wilson_interval(int(right[inside].sum()), chips)
        found.append(ReliabilityBin(index / bins, (index + 1) / bins, chips, mean, accuracy))
    return found


def expected_calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """The gap between confidence and accuracy, averaged over bins by their size: Naeini et al. 2015."""
    found = reliability(confidence, correct, bins)
    gaps = [abs(one.confidence - one.accuracy.value) for one in found]
    return float(np.average(gaps, weights=[one.chips for one in found]))


def _sorted(scores: ArrayLike) -> Scores:
    ordered = np.sort(np.asarray(scores, np.float64), axis=None)
    if not len(ordered) or np.isnan(ordered[-1]):
        raise ValueError("Needs known and unknown scores, at least one of each, and no NaN.")
    return ordered


def _class_hits(truth: ArrayLike, answers: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    _, position, sizes = np.unique(np.asarray(truth), return_inverse=True, return_counts=True)
    return np.bincount(position[np.asarray(truth) == np.asarray(answers)], minlength=len(sizes)), sizes


def _resampled(
    measure: Callable[[Scores, Scores], float], known: Scores, unknown: Scores, seed: int
) -> list[float]:
    rng = np.random.default_rng(seed)
    return [
        measure(rng.choice(known, len(known)), rng.choice(unknown, len(unknown))) for _ in range(RESAMPLES)
    ]


def _as_share(value: float, n: float) -> Estimate:
    wilson = wilson_interval(value * n, n)
    return Estimate(value, wilson.low, wilson.high)


def _spanning(floor: Estimate, draws: ArrayLike) -> Estimate:
    low, high = np.quantile(np.asarray(draws, np.float64), [0.025, 0.975])
    return Estimate(floor.value, min(floor.low, float(low)), max(floor.high, float(high)))
