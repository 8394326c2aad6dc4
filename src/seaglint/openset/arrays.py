"""The arrays that the open-set parts pass around."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Embeddings = NDArray[np.float32]
"""(rows, dimensions)"""
Blocks = Mapping[str, slice]
"""The named parts of an embedding, as its network gives them: see `runtime.backbone.Pooling`."""
Logits = NDArray[np.float32]
"""(rows, classes)"""
Scores = NDArray[np.float32]
"""One for each row. High means known."""
Allowed = NDArray[np.bool_]
"""(rows, classes): the classes that a row may be. Those of its label; all but one for "not oil"."""
Indices = NDArray[np.intp]
BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Targets:
    """What is known of each row's classes. An outlier is allowed none."""

    present: NDArray[np.bool_]
    """(rows, classes): the classes that a row shows."""
    allowed: Allowed

    @classmethod
    def of(cls, allowed: Allowed) -> "Targets":
        """For rows with at most one class."""
        return cls(allowed & (allowed.sum(1, keepdims=True) == 1), allowed)

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> "Targets":
        return Targets(self.present[rows], self.allowed[rows])

    @property
    def named(self) -> NDArray[np.bool_]:
        return np.asarray(self.present.any(1))

    @property
    def mixed(self) -> NDArray[np.bool_]:
        return np.asarray(self.present.sum(1) > 1)

    @property
    def outlier(self) -> NDArray[np.bool_]:
        return np.asarray(~self.allowed.any(1))

    def class_sizes(self) -> Indices:
        """For each row, the number of rows with its label. All mixtures count as one label."""
        kinds = np.column_stack([self.allowed & ~self.mixed[:, None], self.mixed])
        _, kind, sizes = np.unique(kinds, axis=0, return_inverse=True, return_counts=True)
        return np.asarray(sizes[kind])


def in_blocks(function: Callable[[Embeddings], Scores], embeddings: Embeddings) -> Scores:
    """So that comparing each row with every anchor takes little memory."""
    blocks = np.split(embeddings, range(BLOCK_ROWS, len(embeddings), BLOCK_ROWS))
    return np.concatenate([function(block) for block in blocks])


def unit(rows: Embeddings) -> Embeddings:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12), np.float32)


def logsumexp(logits: Logits) -> Scores:
    top = logits.max(-1)
    return np.asarray(top + np.log(np.exp(logits - top[..., None]).sum(-1)))


def softmax(logits: Logits) -> Logits:
    return np.asarray(np.exp(logits - logsumexp(logits)[..., None]))
