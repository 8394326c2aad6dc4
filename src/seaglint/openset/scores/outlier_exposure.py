"""Minus the kernel head's output for simulated ice, land and photographs: Hendrycks et al. 2019.

It is silent on ordinary sea, so it spends little of the false-unknown rate.
"""

from dataclasses import dataclass
from typing import Self

from seaglint.openset import onnx
from seaglint.openset.arrays import Embeddings, Scores
from seaglint.openset.kernel import KernelHead
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import TrainingData
from seaglint.stored import stored


@stored("OutlierExposure", head="head")
@dataclass(frozen=True)
class OutlierExposure(EmbeddingScore):
    fence = 2.7  # About 1 known chip in 100 lies beyond it.

    head: KernelHead

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        return cls(data.kernel_heads[0].outputs(slice(-1, None)))

    def held_out(self, data: TrainingData) -> Scores:
        return -data.held_out_kernel_outputs[:, -1]

    def __call__(self, embeddings: Embeddings) -> Scores:
        return -self.head(embeddings)[:, 0]

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        return g("Neg", self.head.onnx(g, embeddings))
