"""The two kinds of score."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.openset.arrays import Embeddings, Logits, Scores
from seaglint.openset.onnx import Graph, Value
from seaglint.openset.training_data import TrainingData

Levels = NDArray[np.float32]
"""The usual logit of each class on its own held-out chips."""


class Score:
    fence: ClassVar[float | None] = None
    """If set, the score counts only from this many quartile ranges below its held-out median."""


class EmbeddingScore(Score, ABC):
    """Fitted on the training embeddings, and saved with the model: a frozen dataclass, marked `@stored`."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData) -> Self: ...

    @abstractmethod
    def __call__(self, embeddings: Embeddings) -> Scores: ...

    def held_out(self, data: TrainingData) -> Scores:
        """For the folds of the data that it was fitted on, each as if it had been left out."""
        return data.refitted(self.fit)

    def onnx(self, g: Graph, embeddings: Value) -> Value:
        raise SeaglintError(f"The score {type(self).__name__} cannot be exported. Give it an onnx method.")


class LogitScore(Score, ABC):
    """A function of the classifier's logits."""

    @abstractmethod
    def __call__(self, logits: Logits, levels: Levels) -> Scores: ...

    @abstractmethod
    def onnx(self, g: Graph, logits: Value, levels: Levels) -> Value: ...
