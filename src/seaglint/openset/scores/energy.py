"""logsumexp of the logits: Liu et al. 2020."""

from seaglint.openset import onnx
from seaglint.openset.arrays import Logits, Scores, logsumexp
from seaglint.openset.scores.base import Levels, LogitScore


class Energy(LogitScore):
    def __call__(self, logits: Logits, levels: Levels) -> Scores:
        return logsumexp(logits)

    def onnx(self, g: onnx.Graph, logits: onnx.Value, levels: Levels) -> onnx.Value:
        return onnx.logsumexp(g, logits)
