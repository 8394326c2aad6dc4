"""Everything fitted on one network's training features: a head for the class, and raw scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Allowed, Features, Indices, Logits, Scores, labelled
from seaglint.openset.bank import Anchors, Bank
from seaglint.openset.kernel import KernelHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import Distance, Mahalanobis, NearestNeighbour, ReactEnergy

ScoreName = Literal[
    "one_vs_rest",
    "distance",
    "texture_guard",
    "react_energy",
    "mahalanobis",
    "nearest_neighbour",
    "energy",
    "max_softmax",
]
HeadName = Literal["kernel", "linear"]
Scorer = ReactEnergy | Mahalanobis | NearestNeighbour | Distance
BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Method:
    """Which head to fit, and each score's weight in the verdict."""

    head: HeadName
    scores: Mapping[ScoreName, float]
    react_percentile: float = 90


@dataclass(frozen=True)
class TrainingRows:
    """The rows of a bank to fit on, in increasing order, and what is known of each."""

    rows: Indices
    allowed: Allowed
    plain: NDArray[np.bool_]
    """Whether the row is a chip as it came, not a view or a copy of one."""

    def where(self, keep: NDArray[np.bool_]) -> "TrainingRows":
        return TrainingRows(self.rows[keep], self.allowed[keep], self.plain[keep])


@dataclass(frozen=True)
class RawScores:
    """A judge's raw output, not yet on any common scale."""

    logits: Logits
    scores: Mapping[str, Scores]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        scores = {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores}
        return cls(np.concatenate([part.logits for part in parts]), scores)


@dataclass(frozen=True)
class OpenSetHead:
    anchors: Anchors
    head: KernelHead | LinearHead
    scorers: Mapping[str, Scorer]

    @classmethod
    def fit(
        cls, method: Method, bank: Bank, training_rows: TrainingRows, layer: LinearHead | None = None
    ) -> Self:
        """`layer` is the last layer of a fine-tuned network, which serves as the linear head."""
        anchors = Anchors.fit(bank, training_rows.rows, training_rows.allowed)
        named = training_rows.where(labelled(training_rows.allowed))
        labels = named.allowed.argmax(1)
        if layer is None and (method.head == "linear" or "react_energy" in method.scores):
            layer = LinearHead.fit(bank.features(named.rows), labels)
        scorers: dict[str, Scorer] = {}
        for name in method.scores:
            if name == "react_energy" and layer:
                plain = bank.features(named.rows[named.plain])
                scorers[name] = ReactEnergy.fit(plain, layer, method.react_percentile)
            elif name == "mahalanobis":
                scorers[name] = Mahalanobis.fit(bank.features(named.rows), labels)
            elif name == "nearest_neighbour":
                scorers[name] = NearestNeighbour(anchors)
            elif name == "distance":
                scorers[name] = Distance(anchors, 0)
            elif name == "texture_guard":
                # With `layers` pooling, the last quarter of the features comes from the middle layers.
                scorers[name] = Distance(anchors, len(anchors.mean) * 3 // 4)
        if method.head == "linear" and layer:
            return cls(anchors, layer, scorers)
        return cls(anchors, KernelHead.fit(anchors, training_rows.rows, training_rows.allowed), scorers)

    def __call__(self, features: Features) -> RawScores:
        blocks = (features[start : start + BLOCK_ROWS] for start in range(0, len(features), BLOCK_ROWS))
        return RawScores.join(
            [
                RawScores(self.head(block), {name: scorer(block) for name, scorer in self.scorers.items()})
                for block in blocks
            ]
        )
