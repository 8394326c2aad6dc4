"""One kernel ridge regression for each class, against the rest: y(x) = k(x, X) (K + D)^-1 Y.

The kernel is exp(-(1 - cos) / 2) on standardised embeddings. Unlike a softmax, the outputs need not sum
to one: a chip that resembles no class is low in all of them, and a mixture is high in several.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset import onnx
from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Embeddings, Indices, Logits, Targets, unit
from seaglint.openset.ridge import GAMMA, kernel, solve
from seaglint.stored import stored

RIDGE = 0.05


@stored("KernelHead", anchors="anchors", weight="weight")
@dataclass(frozen=True)
class KernelHead:
    anchors: Anchors
    weight: NDArray[np.float32]
    """(anchors, classes)"""

    @classmethod
    def fit(
        cls, anchors: Anchors, rows: Indices, targets: Targets, left_out: Sequence[NDArray[np.bool_]] = ()
    ) -> list[Self]:
        """The head of all `rows`, then one without each of `left_out`. The last output is for outliers."""
        target = np.column_stack([targets.present, targets.outlier]).astype(np.float32)
        # "Not oil" trains the oil output only, so outputs differ in the rows they learn from.
        taught = np.column_stack([targets.present | ~targets.allowed, targets.named | targets.outlier])
        # A smaller ridge weights a row more, so small classes are not smoothed away.
        sizes = targets.class_sizes()
        ridge = (RIDGE * np.sqrt(sizes * np.mean(1 / sizes))).astype(np.float32)
        return [cls(anchors, weight) for weight in solve(anchors, rows, target, taught, ridge, left_out)]

    def outputs(self, columns: slice) -> "KernelHead":
        return KernelHead(self.anchors, np.ascontiguousarray(self.weight[:, columns]))

    def __call__(self, embeddings: Embeddings) -> Logits:
        directions = unit(self.anchors.standardise(embeddings))
        return np.asarray(kernel(directions, self.anchors.directions) @ self.weight)

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        directions = onnx.unit(g, self.anchors.standardise_onnx(g, embeddings))
        cosines = g("MatMul", directions, self.anchors.directions.T)
        return g("MatMul", g("Exp", g("Mul", g("Sub", cosines, 1.0), GAMMA)), self.weight)
