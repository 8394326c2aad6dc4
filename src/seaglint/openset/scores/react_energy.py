"""logsumexp(W min(h, c) + b): Sun et al. 2021, Liu et al. 2020."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seaglint.openset import onnx
from seaglint.openset.arrays import Embeddings, Scores, logsumexp
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import TrainingData
from seaglint.stored import stored


@stored("ReactEnergy", head="head", clip="clip")
@dataclass(frozen=True)
class ReactEnergy(EmbeddingScore):
    head: LinearHead
    clip: float

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """One clip over all the head's inputs, on the unaugmented training chips."""
        inputs = data.linear_head.inputs(data.embeddings[data.labelled.original])
        return cls(data.linear_head, float(np.percentile(inputs, data.config.react_percentile)))

    def __call__(self, embeddings: Embeddings) -> Scores:
        return logsumexp(self.head(np.minimum(embeddings, np.float32(self.clip))))

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        return onnx.logsumexp(g, self.head.onnx(g, g("Min", embeddings, float(self.clip))))
