"""Run a corpus through networks: each chip's views, then augmented samples of some."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip
from seaglint.errors import SeaglintError
from seaglint.openset.arrays import Blocks
from seaglint.progress import track
from seaglint.readers.chip import read_chip
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.encoder import Encoder, open_encoder
from seaglint.runtime.pipeline import batches
from seaglint.training.augment.scene_effects import augment_chip
from seaglint.training.dataset import ChipDataset, LabelSpace

MAX_COPIES_OF_A_CHIP = 4
BACKGROUND_WEIGHT = 1.5


@dataclass(frozen=True)
class Sample:
    """One chip of a corpus, as it is or as a hardened copy."""

    chip: int
    copy_seed: tuple[int, ...] | None = None
    background: bool = False


def plan_copies(
    dataset: ChipDataset, chips: Sequence[int], label_space: LabelSpace, count: int, seed: int
) -> list[Sample]:
    """Up to `count` copies of `chips`. A class gets a share that grows as the root of its size.

    A copy depends on its chip's pixels and the seed alone, not on the order of the files or the class's name.
    """
    labels = dataset.labels
    sizes = Counter(labels[chip] for chip in chips)
    queue = []
    for chip in chips:
        background = labels[chip] in label_space.background
        identity = int(dataset.digests[chip][:12], 16)
        turn = np.random.default_rng([seed, identity]).random()
        pace = sizes[labels[chip]] ** 0.5 / (BACKGROUND_WEIGHT if background else 1)
        for number in range(MAX_COPIES_OF_A_CHIP):
            queue.append(((number + turn) * pace, Sample(chip, (seed, identity, number + 1), background)))
    queue.sort(key=lambda entry: entry[0])
    return sorted((take for _, take in queue[:count]), key=lambda take: take.chip)


def sample_chip(dataset: ChipDataset, take: Sample, size_px: int, turn: bool) -> Chip:
    chip = read_chip(dataset.examples[take.chip].path, dataset.read_options)
    if take.copy_seed is None:
        return chip
    return augment_chip(
        chip, size_px, np.random.default_rng(take.copy_seed), background=take.background, turn=turn
    )


@dataclass(frozen=True)
class Extraction:
    """One network's embeddings of any chips of a corpus, by the path that prediction takes."""

    dataset: ChipDataset
    backbone: Backbone
    turn: bool
    encoder: Encoder

    @classmethod
    def on(cls, dataset: ChipDataset, backbone: Backbone, turn: bool, device: str) -> Self:
        return cls(dataset, backbone, turn, open_encoder(backbone, turn, device, training=True))

    @property
    def blocks(self) -> Blocks:
        return self.encoder.network.blocks

    def chip(self, take: Sample) -> Chip:
        return sample_chip(self.dataset, take, self.backbone.size_px, self.turn)

    def __call__(self, samples: Sequence[Sample], views: int, what: str) -> NDArray[np.float32]:
        """(takes, views, dimensions)"""
        encoder = self.encoder
        inputs = batches(
            lambda take: encoder.preprocess(self.chip(take)),
            samples,
            max(1, encoder.network.batch_size // views),
        )
        rows = (row for batch in inputs for row in encoder(batch, range(views)))
        embeddings = np.stack(list(track(rows, what, len(samples))))
        if not np.isfinite(embeddings).all():
            raise SeaglintError(
                f"{self.backbone.name} gave embeddings that are not finite. Check its weights, lower "
                "--learning-rate, or set SEAGLINT_PRECISION=f32."
            )
        return embeddings
