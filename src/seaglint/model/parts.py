"""The fitted parts of a model."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Indices
from seaglint.openset.early_exit import Stage, Verdicts
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import OpenSetHead, RawScores
from seaglint.runtime.backbone import Backbone
from seaglint.stored import stored


@stored("ViewOutputs", probabilities="probabilities", scores="scores")
@dataclass(frozen=True)
class ViewOutputs:
    """What each view and member says of each chip."""

    probabilities: NDArray[np.float32]
    """(chips, views, members, classes)"""
    scores: NDArray[np.float32]
    """(chips, views, members)"""

    @classmethod
    def of(cls, fusion: Fusion, raw: RawScores, views: int) -> "ViewOutputs":
        """One member's, from raw scores whose rows run through each chip's views."""
        probabilities = fusion.probabilities(raw)
        shape = (-1, views, 1)
        return cls(probabilities.reshape(*shape, probabilities.shape[1]), fusion.score(raw).reshape(shape))

    @classmethod
    def together(cls, members: list["ViewOutputs"]) -> "ViewOutputs":
        return cls(
            np.concatenate([member.probabilities for member in members], 2),
            np.concatenate([member.scores for member in members], 2),
        )

    def where(self, chips: NDArray[np.bool_]) -> "ViewOutputs":
        return ViewOutputs(self.probabilities[chips], self.scores[chips])

    def verdict(self, views: int) -> Verdicts:
        """Each chip's probabilities and score: the mean over the members and the first `views` views."""
        return self.probabilities[:, :views].mean((1, 2)), self.scores[:, :views].mean((1, 2))


@dataclass(frozen=True)
class Member:
    """One network of the ensemble, with all that was fitted on its embeddings."""

    backbone: Backbone
    head: OpenSetHead
    fusion: Fusion

    def __call__(self, embeddings: NDArray[np.float32]) -> ViewOutputs:
        """`embeddings` is (chips, views, dimensions)."""
        return ViewOutputs.of(
            self.fusion, self.head(embeddings.reshape(-1, embeddings.shape[2])), embeddings.shape[1]
        )


@stored(
    "TrainingIndex",
    names="names",
    digests="digests",
    labels="labels",
    given_groups="given_groups",
    groups="groups",
    corrections="corrections",
    row_chips="row_chips",
    row_views="row_views",
    patch_hashes="patch_hashes",
)
@dataclass(frozen=True)
class TrainingIndex:
    """The training chips, and where the rows of each member's training embeddings come from."""

    names: tuple[str, ...]
    digests: tuple[str, ...]
    labels: tuple[str, ...]
    given_groups: tuple[str | None, ...]
    groups: Indices
    """The user's groups, joined with the duplicates and overlaps found."""
    corrections: NDArray[np.bool_]
    """Chips picked because a model got them wrong. They are fitted, and never calibrate."""
    row_chips: Indices
    row_views: Indices
    """For each row: its chip, and its view, or AUGMENTED."""
    patch_hashes: NDArray[np.uint64]
    """(chips, 64), by which crops of training chips are known. 0 is no hash."""

    def where(self, kept: NDArray[np.bool_]) -> "TrainingIndex":
        """The index of some of the chips. Its rows are those for which `kept[self.row_chips]` holds."""
        chips, rows = np.flatnonzero(kept), kept[self.row_chips]
        return TrainingIndex(
            tuple(compress(self.names, kept)),
            tuple(compress(self.digests, kept)),
            tuple(compress(self.labels, kept)),
            tuple(compress(self.given_groups, kept)),
            self.groups[kept],
            self.corrections[kept],
            np.searchsorted(chips, self.row_chips[rows]),
            self.row_views[rows],
            self.patch_hashes[kept],
        )


AUGMENTED = -1


@stored("Calibration", chips="chips", labels="labels", outputs="outputs")
@dataclass(frozen=True)
class Calibration:
    """The answers for chips that fitted nothing, from which any choice of views and exits can be replayed."""

    chips: Indices
    """Indices into the training index."""
    labels: Indices
    outputs: ViewOutputs

    def verdicts(self, stage: Stage, chips: Indices | slice = slice(None)) -> Verdicts:
        outputs, seen = self.outputs, np.s_[:, sorted(stage.numbers), : stage.members]
        return outputs.probabilities[chips][seen].mean((1, 2)), outputs.scores[chips][seen].mean((1, 2))
