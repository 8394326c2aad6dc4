"""logits = W h + b: a fine-tuned network's last layer, or a logistic regression on frozen features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Features, Indices, Logits

INVERSE_PENALTY = 0.02


@dataclass(frozen=True)
class LinearHead:
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]

    @classmethod
    def fit(cls, features: Features, labels: Indices) -> Self:
        """A class-balanced logistic regression on standardised features. Every class must occur."""
        from sklearn.linear_model import LogisticRegression

        mean, deviation = features.mean(0), np.maximum(features.std(0), 1e-6)
        fitted = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
        fitted.fit((features - mean) / deviation, labels)
        weight = fitted.coef_ / deviation
        bias = fitted.intercept_ - weight @ mean
        if len(weight) == 1:
            # The energy of a single logit z is z, which would call one class known and the other not.
            weight, bias = np.vstack([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
        return cls(weight.astype(np.float32), bias.astype(np.float32))

    def inputs(self, features: Features) -> Features:
        """The part of the features that this layer reads: the penultimate vector comes first."""
        return features[:, : self.weight.shape[1]]

    def __call__(self, features: Features) -> Logits:
        return np.asarray(self.inputs(features) @ self.weight.T + self.bias)
