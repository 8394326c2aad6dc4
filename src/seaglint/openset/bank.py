"""Training features, kept small enough to travel with a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Allowed, Features, Indices, labelled, unit

STEPS_PER_DEVIATION = 4
"""Rounding then adds 0.5% to a feature's variance, and the codes compress to about four bits."""
MAX_ANCHORS = 6000


def _deviation(features: Features) -> NDArray[np.float32]:
    # A feature that hardly varies in training must not turn rounding errors into distances.
    deviation = features.std(0)
    return np.asarray(np.maximum(deviation, max(0.05 * float(np.median(deviation)), 1e-6)), np.float32)


@dataclass(frozen=True)
class Bank:
    """Features as 8-bit codes: offset + step * code."""

    codes: NDArray[np.int8]
    offset: NDArray[np.float32]
    step: NDArray[np.float32]

    @classmethod
    def of(cls, features: Features) -> "Bank":
        step = np.asarray(_deviation(features) / STEPS_PER_DEVIATION, np.float32)
        return cls(np.empty(0, np.int8), features.mean(0), step).holding(features)

    def holding(self, features: Features) -> "Bank":
        """Other features, on this bank's grid."""
        codes = np.clip(np.rint((features - self.offset) / self.step), -127, 127)
        return Bank(codes.astype(np.int8), self.offset, self.step)

    def features(self, rows: Indices | slice = slice(None)) -> Features:
        return np.asarray(self.codes[rows] * self.step + self.offset, np.float32)


@dataclass(frozen=True)
class Anchors:
    """The rows of a bank that new chips are compared with, and the scale of that comparison."""

    bank: Bank
    rows: Indices
    known: NDArray[np.bool_]
    """Which anchors are of a known class. The others only say what a chip is not."""
    mean: NDArray[np.float32]
    deviation: NDArray[np.float32]

    @classmethod
    def fit(cls, bank: Bank, rows: Indices, allowed: Allowed) -> Self:
        """All of `rows` or, past MAX_ANCHORS, a sample that favours small classes."""
        known = labelled(allowed)
        features = bank.features(rows[known])
        if len(rows) > MAX_ANCHORS:
            _, kind, sizes = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
            luck = np.random.default_rng(0).random(len(rows)) * sizes[kind]
            kept = np.sort(np.argsort(luck)[:MAX_ANCHORS])
            rows, known = rows[kept], known[kept]
        return cls(bank, rows, known, features.mean(0), _deviation(features))

    def standardise(self, features: Features) -> Features:
        return np.asarray((features - self.mean) / self.deviation, np.float32)

    @cached_property
    def directions(self) -> Features:
        return unit(self.standardise(self.bank.features(self.rows)))

    @cached_property
    def known_points(self) -> Features:
        return self.standardise(self.bank.features(self.rows[self.known]))
