"""Everything fitted on one network's training embeddings: a classifier, and raw scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Embeddings, Indices, Logits, Scores, in_blocks
from seaglint.openset.kernel import KernelHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import SCORES
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.openset.training_data import TrainingData
from seaglint.stored import stored


@dataclass(frozen=True)
class RawScores:
    """A head's raw output, not yet on any common scale."""

    logits: Logits
    scores: Mapping[str, Scores]

    def take(self, rows: Indices) -> "RawScores":
        return RawScores(self.logits[rows], {name: scores[rows] for name, scores in self.scores.items()})


@stored("OpenSetHead", anchors="anchors", classifier="classifier", scores="scores")
@dataclass(frozen=True)
class OpenSetHead:
    anchors: Anchors
    classifier: KernelHead | LinearHead
    scores: Mapping[str, EmbeddingScore]

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        kinds = {name: SCORES[name] for name in data.config.scores}
        scores = {name: kind.fit(data) for name, kind in kinds.items() if issubclass(kind, EmbeddingScore)}
        linear = data.config.classifier == "linear"
        return cls(
            data.anchors, data.linear_head if linear else data.kernel_heads[0].outputs(slice(-1)), scores
        )

    def held_out(self, data: TrainingData) -> RawScores:
        """For the folds of the data that it was fitted on, each as if it had been left out."""
        linear = data.config.classifier == "linear"
        return RawScores(
            data.refitted(lambda rest: rest.linear_head) if linear else data.held_out_kernel_outputs[:, :-1],
            {name: score.held_out(data) for name, score in self.scores.items()},
        )

    def __call__(self, embeddings: Embeddings) -> RawScores:
        scores = {name: in_blocks(score, embeddings) for name, score in self.scores.items()}
        return RawScores(in_blocks(self.classifier, embeddings), scores)
