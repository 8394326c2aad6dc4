"""What a head and its scores are fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Allowed, Blocks, Embeddings, Indices
from seaglint.openset.linear import LinearHead

HeadName = Literal["kernel", "linear"]


@dataclass(frozen=True)
class HeadConfig:
    """Which classifier to fit, and each score's weight in the verdict, for embeddings made of `blocks`."""

    blocks: Blocks
    classifier: HeadName
    scores: Mapping[str, float]
    react_percentile: float = 90


@dataclass(frozen=True)
class TrainingRows:
    """The rows of the training embeddings to fit on, in increasing order, and what is known of each."""

    rows: Indices
    allowed: Allowed
    original: NDArray[np.bool_]
    """Whether the row is a chip as it came, not a view or an augmented sample of one."""

    def where(self, keep: NDArray[np.bool_]) -> "TrainingRows":
        return TrainingRows(self.rows[keep], self.allowed[keep], self.original[keep])


@dataclass(frozen=True)
class TrainingData:
    config: HeadConfig
    anchors: Anchors
    labelled: TrainingRows
    """The rows that name one class."""
    layer: LinearHead | None = None
    """The last layer of a fine-tuned network."""

    @property
    def embeddings(self) -> Embeddings:
        return self.anchors.embeddings.decode(self.labelled.rows)

    @property
    def labels(self) -> Indices:
        return np.asarray(self.labelled.allowed.argmax(1))

    @cached_property
    def linear_head(self) -> LinearHead:
        if self.layer:
            return replace(self.layer, first=self.config.blocks["penultimate"].start)
        return LinearHead.fit(self.embeddings, self.labels)
