"""Minus the Mahalanobis distance to the nearest class, on unit-length embeddings: Müller and Hein 2025.

The classes share one covariance, shrunk as in Ledoit and Wolf 2004.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset import onnx
from seaglint.openset.arrays import Embeddings, Scores, unit
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import TrainingData
from seaglint.stored import stored


@stored("Mahalanobis", whiten="whiten", centres="centres")
@dataclass(frozen=True)
class Mahalanobis(EmbeddingScore):
    whiten: NDArray[np.float32]
    centres: NDArray[np.float32]

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        directions = unit(data.embeddings).astype(np.float64)
        classes, index = np.unique(data.labels, return_inverse=True)
        means = np.stack([directions[data.labels == label].mean(0) for label in classes])
        covariance = _ledoit_wolf(directions - means[index])
        covariance += np.eye(len(covariance)) * 1e-12
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        return cls(whiten.astype(np.float32), (means @ whiten).astype(np.float32))

    def __call__(self, embeddings: Embeddings) -> Scores:
        points = unit(embeddings) @ self.whiten
        return np.asarray(-np.min([np.linalg.norm(points - centre, axis=1) for centre in self.centres], 0))

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        points = g("Unsqueeze", g("MatMul", onnx.unit(g, embeddings), self.whiten), [1])
        distances = g("ReduceL2", g("Sub", points, self.centres), axes=[2], keepdims=0)
        return g("Neg", g("ReduceMin", distances, axes=[1]))


def _ledoit_wolf(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    count, sample = len(centred), centred.T @ centred / len(centred)
    target = np.eye(len(sample)) * np.trace(sample) / len(sample)
    noise = (((centred**2).sum(1) ** 2).mean() - (sample**2).sum()) / count
    shrinkage = np.clip(noise / (((sample - target) ** 2).sum() or 1), 0, 1)
    return np.asarray(sample + shrinkage * (target - sample))
