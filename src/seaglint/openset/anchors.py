"""Training embeddings, kept small enough to travel with a model."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Embeddings, Indices, Targets
from seaglint.openset.onnx import Graph, Value
from seaglint.stored import stored

STEPS_PER_DEVIATION = 4
"""Rounding then adds 0.5% to a dimension's variance, and the codes compress to about four bits."""
MAX_EXACT_ROWS, MAX_ANCHORS = 10_000, 6000
"""Past the first number, the anchors are a sample of the second."""


def _deviation(embeddings: Embeddings) -> NDArray[np.float32]:
    # A dimension that hardly varies in training must not turn rounding errors into distances.
    deviation = embeddings.std(0)
    return np.asarray(np.maximum(deviation, max(0.05 * float(np.median(deviation)), 1e-6)), np.float32)


@stored("QuantisedEmbeddings", codes="codes", offset="offset", step="step")
@dataclass(frozen=True)
class QuantisedEmbeddings:
    """Embeddings as 8-bit codes: offset + step * code."""

    codes: NDArray[np.int8]
    offset: NDArray[np.float32]
    step: NDArray[np.float32]

    @classmethod
    def of(cls, embeddings: Embeddings) -> "QuantisedEmbeddings":
        step = np.asarray(_deviation(embeddings) / STEPS_PER_DEVIATION, np.float32)
        return cls(np.empty(0, np.int8), embeddings.mean(0), step).encode(embeddings)

    def encode(self, embeddings: Embeddings) -> "QuantisedEmbeddings":
        """Other embeddings, on the same grid."""
        codes = np.clip(np.rint((embeddings - self.offset) / self.step), -127, 127)
        return QuantisedEmbeddings(codes.astype(np.int8), self.offset, self.step)

    def decode(self, rows: Indices | slice = slice(None)) -> Embeddings:
        embeddings = self.codes[rows].astype(np.float32)
        embeddings *= self.step
        embeddings += self.offset
        return embeddings


@stored("Anchors", embeddings="embeddings", rows="rows", known="known", mean="mean", deviation="deviation")
@dataclass(frozen=True)
class Anchors:
    """The training embeddings that new chips are compared with, and the scale of that comparison."""

    embeddings: QuantisedEmbeddings
    rows: Indices
    known: NDArray[np.bool_]
    """Which anchors are of a known class. The others only say what a chip is not."""
    mean: NDArray[np.float32]
    deviation: NDArray[np.float32]

    @classmethod
    def fit(cls, quantised: QuantisedEmbeddings, rows: Indices, targets: Targets) -> Self:
        """All of `rows` or, past MAX_EXACT_ROWS, a sample that favours small classes."""
        known = targets.named
        embeddings = quantised.decode(rows[known])
        if len(rows) > MAX_EXACT_ROWS:
            priority = np.random.default_rng(0).random(len(rows)) * targets.class_sizes()
            kept = np.sort(np.argsort(priority)[:MAX_ANCHORS])
            rows, known = rows[kept], known[kept]
        return cls(quantised, rows, known, embeddings.mean(0), _deviation(embeddings))

    def standardise(self, embeddings: Embeddings) -> Embeddings:
        return np.asarray((embeddings - self.mean) / self.deviation, np.float32)

    def standardise_onnx(self, g: Graph, embeddings: Value) -> Value:
        return g("Div", g("Sub", embeddings, self.mean), self.deviation)

    def decode_in_background(self) -> None:
        """Make the arrays below ready on another core, while a network is loaded."""
        threading.Thread(target=lambda: (self.directions, self.known_points)).start()

    @cached_property
    def directions(self) -> Embeddings:
        points = self._standardised(self.rows)
        points /= np.maximum(np.sqrt(np.einsum("ij,ij->i", points, points)), 1e-12)[:, None]
        return points

    @cached_property
    def known_points(self) -> Embeddings:
        return self._standardised(self.rows[self.known])

    def _standardised(self, rows: Indices) -> Embeddings:
        # In place: fresh memory for arrays this large takes longer than the arithmetic.
        points = self.embeddings.decode(rows)
        points -= self.mean
        points /= self.deviation
        return points
