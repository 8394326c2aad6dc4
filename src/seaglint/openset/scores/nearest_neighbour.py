"""Minus the cosine distance to the fifth nearest training chip: Sun et al. 2022."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seaglint.openset import onnx
from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Embeddings, Scores, unit
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import TrainingData
from seaglint.stored import stored

KTH = 5


@stored("NearestNeighbour", anchors="anchors")
@dataclass(frozen=True)
class NearestNeighbour(EmbeddingScore):
    anchors: Anchors

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        return cls(data.anchors)

    def __call__(self, embeddings: Embeddings) -> Scores:
        known, kth = self._known()
        return np.asarray(-np.partition(1 - unit(embeddings) @ known.T, kth - 1, axis=1)[:, kth - 1])

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        known, kth = self._known()
        distances = g("Sub", 1.0, g("MatMul", onnx.unit(g, embeddings), known.T))
        return g("Neg", g("ReduceMax", g("TopK", distances, [kth], axis=1, largest=0), axes=[1]))

    def _known(self) -> tuple[Embeddings, int]:
        rows = self.anchors.rows[self.anchors.known]
        return unit(self.anchors.embeddings.decode(rows)), min(KTH, len(rows))
