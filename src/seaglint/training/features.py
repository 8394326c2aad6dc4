"""Run a corpus through networks: each chip's views, then hardened copies of some."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip
from seaglint.chips.read import read_chip
from seaglint.errors import SeaglintError
from seaglint.model.eyes import Eye, open_eye
from seaglint.progress import track
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.pipeline import batches
from seaglint.training.corpus import Corpus, Vocabulary
from seaglint.training.harden import harden

MAX_COPIES_OF_A_CHIP = 4
BACKGROUND_WEIGHT = 1.5


@dataclass(frozen=True)
class Take:
    """One chip of a corpus, as it is or as a hardened copy."""

    chip: int
    copy_seed: tuple[int, ...] | None = None
    background: bool = False


def plan_copies(
    corpus: Corpus, chips: Sequence[int], vocabulary: Vocabulary, count: int, seed: int
) -> list[Take]:
    """Up to `count` copies of `chips`. A class gets a share that grows as the root of its size.

    A copy depends on its chip's pixels and the seed alone, not on the order of the files or the class's name.
    """
    labels = corpus.labels
    sizes = Counter(labels[chip] for chip in chips)
    queue = []
    for chip in chips:
        background = labels[chip] in vocabulary.background
        identity = int(corpus.digests[chip][:12], 16)
        turn = np.random.default_rng([seed, identity]).random()
        pace = sizes[labels[chip]] ** 0.5 / (BACKGROUND_WEIGHT if background else 1)
        for number in range(MAX_COPIES_OF_A_CHIP):
            queue.append(((number + turn) * pace, Take(chip, (seed, identity, number + 1), background)))
    queue.sort(key=lambda entry: entry[0])
    return sorted((take for _, take in queue[:count]), key=lambda take: take.chip)


def take_chip(corpus: Corpus, take: Take, size_px: int, turn: bool) -> Chip:
    chip = read_chip(corpus.examples[take.chip].path, corpus.reading)
    if take.copy_seed is None:
        return chip
    return harden(chip, size_px, np.random.default_rng(take.copy_seed), background=take.background, turn=turn)


@dataclass(frozen=True)
class Extraction:
    """One network's features of any chips of a corpus, by the path that prediction takes."""

    corpus: Corpus
    backbone: Backbone
    turn: bool
    eye: Eye

    @classmethod
    def on(cls, corpus: Corpus, backbone: Backbone, turn: bool, device: str) -> Self:
        return cls(corpus, backbone, turn, open_eye(backbone, turn, device))

    def chip(self, take: Take) -> Chip:
        return take_chip(self.corpus, take, self.backbone.size_px, self.turn)

    def __call__(self, takes: Sequence[Take], views: int, what: str) -> NDArray[np.float32]:
        """(takes, views, dimensions)"""
        eye = self.eye
        taken = batches(
            lambda take: eye.take(self.chip(take)), takes, max(1, eye.network.batch_size // views)
        )
        rows = (row for batch in taken for row in eye(batch, range(views)))
        features = np.stack(list(track(rows, what, len(takes))))
        if not np.isfinite(features).all():
            raise SeaglintError(
                f"{self.backbone.name} gave features that are not finite. Check its weights, lower "
                "--learning-rate, or set SEAGLINT_PRECISION=f32."
            )
        return features
