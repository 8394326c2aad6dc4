"""logits = W h + b: a fine-tuned network's last layer, or a logistic regression on frozen embeddings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Embeddings, Indices, Logits
from seaglint.openset.onnx import Graph, Value, columns
from seaglint.stored import stored

INVERSE_PENALTY = 0.02


@stored("LinearHead", weight="weight", bias="bias", first="first")
@dataclass(frozen=True)
class LinearHead:
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    first: int = 0
    """Where its inputs start in the embedding."""

    @classmethod
    def fit(cls, embeddings: Embeddings, labels: Indices) -> Self:
        """A class-balanced logistic regression on standardised embeddings. Every class must occur."""
        from sklearn.linear_model import LogisticRegression

        mean, deviation = embeddings.mean(0), np.maximum(embeddings.std(0), 1e-6)
        fitted = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
        fitted.fit((embeddings - mean) / deviation, labels)
        weight = fitted.coef_ / deviation
        bias = fitted.intercept_ - weight @ mean
        if len(weight) == 1:
            # The energy of a single logit z is z, which would call one class known and the other not.
            weight, bias = np.vstack([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
        return cls(weight.astype(np.float32), bias.astype(np.float32))

    def inputs(self, embeddings: Embeddings) -> Embeddings:
        """The part of the embeddings that this layer reads."""
        return embeddings[:, self.first : self.first + self.weight.shape[1]]

    def __call__(self, embeddings: Embeddings) -> Logits:
        return np.asarray(self.inputs(embeddings) @ self.weight.T + self.bias)

    def onnx(self, g: Graph, embeddings: Value) -> Value:
        inputs = columns(g, embeddings, self.first, self.first + self.weight.shape[1])
        return g("Gemm", inputs, self.weight, self.bias, transB=1)
