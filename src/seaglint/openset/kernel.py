"""One kernel ridge regression for each class, against the rest: y(x) = k(x, X) (K + D)^-1 Y.

The kernel is exp(-(1 - cos) / 2) on standardised embeddings. Unlike a softmax, the outputs need not sum
to one: a chip that resembles no class, or lies between two, is low in all of them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset import onnx
from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Allowed, Embeddings, Indices, Logits, labelled, unit
from seaglint.stored import stored

GAMMA = 0.5
RIDGE = 0.05
BLOCK_ROWS = 2048


@stored("KernelHead", anchors="anchors", weight="weight")
@dataclass(frozen=True)
class KernelHead:
    anchors: Anchors
    weight: NDArray[np.float32]
    """(anchors, classes)"""

    @classmethod
    def fit(cls, anchors: Anchors, rows: Indices, allowed: Allowed) -> Self:
        named = labelled(allowed)
        target = (allowed & named[:, None]).astype(np.float32)
        _, kind, sizes = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
        # A smaller ridge weights a row more, so small classes are not smoothed away.
        ridge = (RIDGE * np.sqrt(sizes[kind] / sizes.mean())).astype(np.float32)
        gram = _kernel(anchors.directions, anchors.directions)
        solve = _exact if len(rows) == len(anchors.rows) else _through_anchors
        weight = np.zeros((len(gram), allowed.shape[1]), np.float32)
        # "Not oil" trains the oil output only, so classes differ in the rows they learn from.
        row_sets, set_of_class = np.unique(named[:, None] | ~allowed, axis=1, return_inverse=True)
        for number, used in enumerate(row_sets.T):
            columns = set_of_class == number
            weight[:, columns] = solve(anchors, gram, rows[used], target[used][:, columns], ridge[used])
        return cls(anchors, weight)

    def __call__(self, embeddings: Embeddings) -> Logits:
        directions = unit(self.anchors.standardise(embeddings))
        return np.asarray(_kernel(directions, self.anchors.directions) @ self.weight)

    def onnx(self, g: onnx.Graph, embeddings: onnx.Value) -> onnx.Value:
        directions = onnx.unit(g, self.anchors.standardise_onnx(g, embeddings))
        cosines = g("MatMul", directions, self.anchors.directions.T)
        return g("MatMul", g("Exp", g("Mul", g("Sub", cosines, 1.0), GAMMA)), self.weight)


def _kernel(these: Embeddings, those: Embeddings) -> NDArray[np.float32]:
    cosines = these @ those.T
    cosines -= 1
    cosines *= GAMMA
    return np.asarray(np.exp(cosines, out=cosines))


def _exact(anchors: Anchors, gram: Embeddings, rows: Indices, target: Logits, ridge: Embeddings) -> Logits:
    from scipy.linalg import cho_factor, cho_solve

    used = np.isin(anchors.rows, rows)
    system = gram[np.ix_(used, used)]
    system[np.diag_indices_from(system)] += ridge
    weight = np.zeros((len(gram), target.shape[1]), np.float32)
    weight[used] = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), target)
    return weight


def _through_anchors(
    anchors: Anchors, gram: Embeddings, rows: Indices, target: Logits, ridge: Embeddings
) -> Logits:
    """The same fit with the anchors as its only basis (Nyström), so that no all-pairs matrix is built."""
    from scipy.linalg import cho_factor, cho_solve

    system = gram.astype(np.float64)
    system[np.diag_indices_from(system)] += 1e-3
    right = np.zeros((len(gram), target.shape[1]))
    for start in range(0, len(rows), BLOCK_ROWS):
        part = slice(start, start + BLOCK_ROWS)
        row_weights = ridge[part, None].astype(np.float64) ** -0.5
        directions = unit(anchors.standardise(anchors.embeddings.decode(rows[part])))
        block = _kernel(directions, anchors.directions) * row_weights
        system += block.T @ block
        right += block.T @ (target[part] * row_weights)
    return np.asarray(cho_solve(cho_factor(system.T, overwrite_a=True), right), np.float32)
