"""The highest softmax probability (Hendrycks and Gimpel 2017), as log odds, which do not round to 1."""

import numpy as np

from seaglint.openset import onnx
from seaglint.openset.arrays import Logits, Scores, logsumexp
from seaglint.openset.scores.base import Levels, LogitScore


class MaxSoftmax(LogitScore):
    def __call__(self, logits: Logits, levels: Levels) -> Scores:
        ordered = np.sort(logits, 1)
        return np.asarray(ordered[:, -1] - logsumexp(ordered[:, :-1]))

    def onnx(self, g: onnx.Graph, logits: onnx.Value, levels: Levels) -> onnx.Value:
        ordered = g("TopK", logits, [len(levels)], axis=1)
        best, others = onnx.columns(g, ordered, 0, 1), onnx.columns(g, ordered, 1, len(levels))
        return g("Sub", best, onnx.logsumexp(g, others))
