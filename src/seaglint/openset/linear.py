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
        # Not scikit-learn's, which would add 60 MB to the base install.
        from scipy.optimize import minimize
        from scipy.special import logsumexp, softmax

        mean, deviation = embeddings.mean(0), np.maximum(embeddings.std(0), 1e-6)
        points = np.column_stack([(embeddings - mean) / deviation, np.ones(len(labels))])
        target = labels[:, None] == np.unique(labels)
        share = (target / target.sum(0)).sum(1) / target.shape[1]
        # Two classes get the logits (-z/2, z/2), penalised as z is: the energy of z alone would favour one.
        penalty = (1 + (target.shape[1] == 2)) / (INVERSE_PENALTY * len(labels))

        def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            layer = values.reshape(target.shape[1], -1)
            logits, weight = points @ layer.T, np.pad(layer[:, :-1], ((0, 0), (0, 1)))
            cost = share @ (logsumexp(logits, 1) - logits[target]) + penalty * (weight**2).sum() / 2
            return float(cost), (
                ((softmax(logits, 1) - target).T * share) @ points + penalty * weight
            ).ravel()

        start = np.zeros(target.shape[1] * points.shape[1])
        layer = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(target.shape[1], -1)
        weight = layer[:, :-1] / deviation
        return cls(weight.astype(np.float32), (layer[:, -1] - weight @ mean).astype(np.float32))

    def inputs(self, embeddings: Embeddings) -> Embeddings:
        """The part of the embeddings that this layer reads."""
        return embeddings[:, self.first : self.first + self.weight.shape[1]]

    def __call__(self, embeddings: Embeddings) -> Logits:
        return np.asarray(self.inputs(embeddings) @ self.weight.T + self.bias)

    def onnx(self, g: Graph, embeddings: Value) -> Value:
        inputs = columns(g, embeddings, self.first, self.first + self.weight.shape[1])
        return g("Gemm", inputs, self.weight, self.bias, transB=1)
