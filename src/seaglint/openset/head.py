"""Everything fitted on one network's training embeddings: a classifier, and raw scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Embeddings, Logits, Scores, labelled
from seaglint.openset.kernel import KernelHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import SCORES
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import HeadConfig, TrainingData, TrainingRows
from seaglint.stored import stored

BLOCK_ROWS = 1024


@dataclass(frozen=True)
class RawScores:
    """A head's raw output, not yet on any common scale."""

    logits: Logits
    scores: Mapping[str, Scores]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        scores = {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores}
        return cls(np.concatenate([part.logits for part in parts]), scores)


@stored("OpenSetHead", anchors="anchors", classifier="classifier", scores="scores")
@dataclass(frozen=True)
class OpenSetHead:
    anchors: Anchors
    classifier: KernelHead | LinearHead
    scores: Mapping[str, EmbeddingScore]

    @classmethod
    def fit(
        cls,
        config: HeadConfig,
        embeddings: QuantisedEmbeddings,
        rows: TrainingRows,
        layer: LinearHead | None = None,
    ) -> Self:
        """`layer` is the last layer of a fine-tuned network, which serves as the linear head."""
        anchors = Anchors.fit(embeddings, rows.rows, rows.allowed)
        data = TrainingData(config, anchors, rows.where(labelled(rows.allowed)), layer)
        scores = {
            name: kind.fit(data) for name in config.scores if issubclass(kind := SCORES[name], EmbeddingScore)
        }
        if config.classifier == "linear":
            return cls(anchors, data.linear_head, scores)
        return cls(anchors, KernelHead.fit(anchors, rows.rows, rows.allowed), scores)

    def __call__(self, embeddings: Embeddings) -> RawScores:
        batches = np.split(embeddings, range(BLOCK_ROWS, len(embeddings), BLOCK_ROWS))
        return RawScores.join(
            [
                RawScores(self.classifier(b), {name: score(b) for name, score in self.scores.items()})
                for b in batches
            ]
        )
