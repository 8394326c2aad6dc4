"""From raw evidence to calibrated probabilities and one score. Fitted on held-out chips only."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Allowed, Logits, Scores, labelled, logsumexp, softmax
from seaglint.openset.head import RawScores, ScoreName

GUARD_FENCE = 2.0
"""Quartile ranges below the median at which the guard starts to count: about 1 known chip in 100."""
LOWEST_LEVEL = 0.3


@dataclass(frozen=True)
class Fusion:
    names: tuple[str, ...]
    weights: NDArray[np.float32]
    centres: NDArray[np.float32]
    spreads: NDArray[np.float32]
    """Each score's held-out median and quartile range, which put scores and members on one scale."""
    levels: NDArray[np.float32]
    """The usual output of each class on its own chips. Small classes reach less."""
    sharpness: float
    bias: NDArray[np.float32]

    @classmethod
    def fit(cls, weights: Mapping[ScoreName, float], held_out: RawScores, allowed: Allowed) -> Self:
        named = labelled(allowed)
        own = [held_out.logits[named & column, place] for place, column in enumerate(allowed.T)]
        seen = [float(np.median(outputs)) for outputs in own if len(outputs)]
        levels = [np.median(outputs) if len(outputs) else min(seen) for outputs in own]
        clipped = np.clip(levels, LOWEST_LEVEL, 1).astype(np.float32)
        raw = np.stack([_raw(name, held_out, clipped)[named] for name in weights], 1)
        low, centres, high = np.percentile(raw, (25, 50, 75), axis=0).astype(np.float32)
        spreads = np.maximum(high - low, np.float32(1e-6))
        sharpness, bias = _fit_probabilities(held_out.logits, allowed)
        return cls(
            tuple(weights),
            np.array([*weights.values()], np.float32),
            centres,
            spreads,
            clipped,
            sharpness,
            bias,
        )

    def probabilities(self, evidence: RawScores) -> Logits:
        return softmax(evidence.logits * np.float32(self.sharpness) + self.bias)

    def score(self, evidence: RawScores) -> Scores:
        total = np.zeros(len(evidence.logits), np.float32)
        for name, weight, centre, spread in zip(
            self.names, self.weights, self.centres, self.spreads, strict=True
        ):
            scaled = (_raw(name, evidence, self.levels) - centre) / spread
            # The guard is silent on ordinary sea, so it spends little of the false-unknown rate.
            total += weight * (np.minimum(scaled + GUARD_FENCE, 0) if name == "texture_guard" else scaled)
        return total


def _raw(name: str, evidence: RawScores, levels: NDArray[np.float32]) -> Scores:
    logits = evidence.logits
    if name == "one_vs_rest":
        return np.asarray((logits / np.sqrt(levels)).max(1))
    if name == "energy":
        return logsumexp(logits)
    if name == "max_softmax":
        # As log odds: the same order, without rounding to 1.
        ordered = np.sort(logits, 1)
        return np.asarray(ordered[:, -1] - logsumexp(ordered[:, :-1]))
    return evidence.scores[name]


def _fit_probabilities(logits: Logits, allowed: Allowed) -> tuple[float, NDArray[np.float32]]:
    """Temperature and class bias by maximum likelihood (Guo et al. 2017), under the held-out class mix."""
    from scipy.optimize import minimize

    spread = float(logits.std(1).mean()) or 1.0
    scaled = logits.astype(np.float64) / spread
    # Half an error is assumed, so that a faultless sample does not give a confidence of exactly 1.
    doubt = 0.5 / (len(logits) + 1)

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        bias = values[1:]
        shifted = values[0] * scaled + bias
        sides = (np.where(side, shifted, -np.inf) for side in (allowed, ~allowed))
        cost, slope = logsumexp(shifted).sum() + bias @ bias / 2, softmax(shifted)
        for side, share in zip(sides, (1 - doubt, doubt), strict=True):
            cost, slope = cost - share * logsumexp(side).sum(), slope - share * softmax(side)
        return float(cost), np.append((slope * scaled).sum(), slope.sum(0) + bias)

    start = np.append(1.0, np.zeros(logits.shape[1]))
    best = minimize(loss, start, jac=True, bounds=[(0.01, 100), *[(None, None)] * logits.shape[1]]).x
    return float(best[0] / spread), best[1:].astype(np.float32)
