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


@dataclass(frozen=True)
class ViewOutputs:
    """What each view and member says of each chip."""

    probabilities: NDArray[np.float32]
    """(chips, views, members, classes)"""
    scores: NDArray[np.float32]
    """(chips, views, members)"""

    @classmethod
    def of(cls, fusion: Fusion, evidence: RawScores, views: int) -> "ViewOutputs":
        """One member's opinion, from evidence whose rows run through each chip's views."""
        probabilities = fusion.probabilities(evidence)
        shape = (-1, views, 1)
        return cls(
            probabilities.reshape(*shape, probabilities.shape[1]), fusion.score(evidence).reshape(shape)
        )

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
    """One network of the ensemble, with all that was fitted on its features."""

    backbone: Backbone
    judge: OpenSetHead
    fusion: Fusion

    def __call__(self, features: NDArray[np.float32]) -> ViewOutputs:
        """`features` is (chips, views, dimensions)."""
        return ViewOutputs.of(
            self.fusion, self.judge(features.reshape(-1, features.shape[2])), features.shape[1]
        )


@dataclass(frozen=True)
class TrainingIndex:
    """The training chips, and where the rows of each member's bank come from."""

    names: tuple[str, ...]
    digests: tuple[str, ...]
    labels: tuple[str, ...]
    given_groups: tuple[str | None, ...]
    groups: Indices
    """The user's groups, joined with the copies and overlaps found."""
    corrections: NDArray[np.bool_]
    """Chips picked because a model got them wrong. They are fitted, and never calibrate."""
    row_chips: Indices
    row_views: Indices
    """For each row of a bank: its chip, and its view, or COPY."""

    def where(self, kept: NDArray[np.bool_]) -> "TrainingIndex":
        """The ledger of some of the chips. Its rows are those for which `kept[self.row_chips]` holds."""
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
        )


COPY = -1


@dataclass(frozen=True)
class Calibration:
    """The answers for chips that fitted nothing, from which any way of answering can be replayed."""

    chips: Indices
    """Places in the ledger."""
    labels: Indices
    opinion: ViewOutputs

    def verdicts(self, stage: Stage, chips: Indices | slice = slice(None)) -> Verdicts:
        opinion = self.opinion
        seen = np.s_[:, sorted(stage.numbers), : stage.members]
        return opinion.probabilities[chips][seen].mean((1, 2)), opinion.scores[chips][seen].mean((1, 2))
