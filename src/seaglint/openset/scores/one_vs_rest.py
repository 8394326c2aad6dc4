"""The highest logit, each over the root of its class's usual level, since small classes reach less."""

import numpy as np

from seaglint.openset import onnx
from seaglint.openset.arrays import Logits, Scores
from seaglint.openset.scores.base import Levels, LogitScore


class OneVsRest(LogitScore):
    def __call__(self, logits: Logits, levels: Levels) -> Scores:
        return np.asarray((logits / np.sqrt(levels)).max(1))

    def onnx(self, g: onnx.Graph, logits: onnx.Value, levels: Levels) -> onnx.Value:
        return g("ReduceMax", g("Div", logits, np.sqrt(levels)), axes=[1])
