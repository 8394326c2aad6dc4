"""The arrays that the open-set parts pass around."""

from collections.abc import Mapping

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
"""(rows, classes): the classes that a row may be. One for a label; all but one for "not oil"."""
Indices = NDArray[np.intp]


def labelled(allowed: Allowed) -> NDArray[np.bool_]:
    """The rows that name one class."""
    return np.asarray(allowed.sum(1) == 1)


def unit(rows: Embeddings) -> Embeddings:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12), np.float32)


def logsumexp(logits: Logits) -> Scores:
    top = logits.max(-1)
    return np.asarray(top + np.log(np.exp(logits - top[..., None]).sum(-1)))


def softmax(logits: Logits) -> Logits:
    return np.asarray(np.exp(logits - logsumexp(logits)[..., None]))
