"""Embed each chip and augmented sample once, for all the folds that train or test on it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip
from seaglint.chips.duplicates import digest
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.encoder import Encoder
from seaglint.training.augment.plan import Sample
from seaglint.training.embeddings import Extraction
from seaglint.training.run import TrainingRun


class RememberingEncoder:
    """Stands in for `encoder` in a model, and keeps what it computes by sample and view."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.network, self.size_px = encoder, encoder.network, encoder.size_px
        self._kept: dict[tuple[Hashable, int], NDArray[np.float32]] = {}

    def preprocess(self, chip: Chip) -> tuple[Hashable, Any]:
        return Sample(0).key([digest(chip)]), self.encoder.preprocess(chip)

    def __call__(self, inputs: Sequence[tuple[Hashable, Any]], views: Sequence[int]) -> NDArray[np.float32]:
        keys = [key for key, _ in inputs]
        if new := list(compress(inputs, self.lacks(keys, views))):
            self.keep([key for key, _ in new], views, self.encoder([image for _, image in new], views))
        return self.recall(keys, views)

    def lacks(self, keys: Sequence[Hashable], views: Sequence[int]) -> list[bool]:
        return [any((key, view) not in self._kept for view in views) for key in keys]

    def keep(self, keys: Sequence[Hashable], views: Sequence[int], embeddings: NDArray[np.float32]) -> None:
        for key, own in zip(keys, embeddings, strict=True):
            self._kept.update(zip(((key, view) for view in views), own, strict=True))

    def recall(self, keys: Sequence[Hashable], views: Sequence[int]) -> NDArray[np.float32]:
        return np.array([[self._kept[key, view] for view in views] for key in keys])


@dataclass(frozen=True)
class _RememberingExtraction(Extraction):
    memory: RememberingEncoder

    def __call__(self, samples: Sequence[Sample], views: int, what: str) -> NDArray[np.float32]:
        keys = [sample.key(self.dataset.digests) for sample in samples]
        if any(lacking := self.memory.lacks(keys, range(views))):
            embeddings = super().__call__(list(compress(samples, lacking)), views, what)
            self.memory.keep(list(compress(keys, lacking)), range(views), embeddings)
        return self.memory.recall(keys, range(views))


@dataclass(frozen=True)
class FoldRun(TrainingRun):
    """A training run that shares `encoders`, by backbone, with the other folds."""

    encoders: dict[str, RememberingEncoder] = field(default_factory=dict)
    _plans: dict[tuple[int, ...], list[Sample]] = field(default_factory=dict, init=False)

    def samples(self, chips: Sequence[int]) -> list[Sample]:
        """Planned once, since a fold's fit takes hardly longer."""
        if tuple(chips) not in self._plans:
            self._plans[tuple(chips)] = super().samples(chips)
        return self._plans[tuple(chips)]

    def encoder(self, backbone: Backbone) -> RememberingEncoder:
        if backbone.key not in self.encoders:
            self.encoders[backbone.key] = RememberingEncoder(super().extraction(backbone).encoder)
        return self.encoders[backbone.key]

    def extraction(self, backbone: Backbone) -> Extraction:
        memory = self.encoder(backbone)
        return _RememberingExtraction(self.dataset, backbone, self.recipe.turn, memory.encoder, memory)
