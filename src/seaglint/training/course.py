"""One training run: its data, recipe and seed, and the steps that follow from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from seaglint.chips.prepare import prepare
from seaglint.files import cache_folder
from seaglint.model.parts import COPY, Ledger
from seaglint.model.spec import Preparation, Spec
from seaglint.openset.arrays import Allowed, Features, Indices
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.pipeline import ahead
from seaglint.training.columns import ticked
from seaglint.training.corpus import Corpus, Vocabulary
from seaglint.training.features import Extraction, Take, plan_copies, take_chip
from seaglint.training.fitting import FIT, VALIDATION
from seaglint.training.recipe import Recipe

# torch and timm are imported where they are used: extending a compiled model needs neither.
if TYPE_CHECKING:
    from seaglint.training.finetune import Pictures, Tuned

SMALLEST_PX = 64
AFTER_LEARNING = {
    *("name", "pooling", "members", "views", "early_exit", "int8"),
    *("head", "scores", "react_percentile"),
}
"""Recipe values that do not change what a member's backbone learns."""


@dataclass(frozen=True)
class Course:
    """All that one training run starts from."""

    corpus: Corpus
    vocabulary: Vocabulary
    recipe: Recipe
    seed: int = 0
    device: str = "auto"
    tile_km: float | None = None
    false_unknown_rate: float = 0.01

    @property
    def allowed(self) -> Allowed:
        return self.vocabulary.allowed(self.corpus.labels)

    @property
    def checkpoints(self) -> Path:
        """The folder that the same run, started again, resumes from."""
        learning = self.recipe.model_dump(exclude=AFTER_LEARNING)
        identity = ascii((self.corpus.fingerprint, self.vocabulary, learning, self.seed, version("seaglint")))
        return cache_folder() / "checkpoints" / hashlib.sha256(identity.encode()).hexdigest()[:24]

    def backbones(self) -> list[Backbone]:
        """Each member's backbone before any learning."""
        from seaglint.runtime.modules import find_weights

        recipe, size_px = self.recipe, self.recipe.size
        if recipe.shrink_to_chips:
            size_px = min(size_px, max(SMALLEST_PX, self.corpus.side_px))
        return [
            Backbone(
                name, size_px, recipe.pooling, find_weights(name, size_px, recipe.weights, self.seed + number)
            )
            for number, name in enumerate(recipe.member_backbones)
        ]

    def copies(self, chips: Sequence[int]) -> list[Take]:
        return plan_copies(self.corpus, chips, self.vocabulary, self.recipe.copies, self.seed)

    def ledger(self, chips: Sequence[int] = (), views: int = 1) -> Ledger:
        """The ledger whose rows are the views of each of `chips`, then their copies."""
        examples, copies = self.corpus.examples, [take.chip for take in self.copies(chips)]
        return Ledger(
            # The folders above would tell whoever gets the model about this machine.
            names=tuple("/".join(PurePosixPath(e.name.replace("\\", "/")).parts[-2:]) for e in examples),
            digests=self.corpus.digests,
            labels=tuple(self.corpus.labels),
            given_groups=tuple(example.group for example in examples),
            groups=self.corpus.groups,
            corrections=np.array([ticked(example, "correction") for example in examples]),
            row_chips=np.array([*np.repeat(chips, views), *copies], np.intp),
            row_views=np.array([*range(views)] * len(chips) + [COPY] * len(copies), np.intp),
        )

    def rows(self, extract: Extraction, chips: Sequence[int], views: int) -> Features:
        """The features of the rows of `ledger(chips, views)`."""
        parts = [extract([Take(chip) for chip in chips], views, "Describing chips")]
        if copies := self.copies(chips):
            parts.append(extract(copies, 1, "Describing hardened copies"))
        return np.concatenate([part.reshape(-1, part.shape[2]) for part in parts])

    def extraction(self, backbone: Backbone) -> Extraction:
        return Extraction.on(self.corpus, backbone, self.recipe.turn, self.device)

    def tune(
        self, start: Backbone, number: int, part: Indices, decays: Sequence[float]
    ) -> dict[float, "Tuned"]:
        """Fine-tune member `number` on the FIT part."""
        from seaglint.training.finetune import fine_tune

        fit, validation = (np.flatnonzero(part == side).tolist() for side in (FIT, VALIDATION))
        fit_pictures = self._pictures([*map(Take, fit), *self.copies(fit)], start.size_px)
        validation_pictures = self._pictures([*map(Take, validation)], start.size_px)
        name = hashlib.sha256(f"{number} {start.weights.sha256} {list(decays)}".encode()).hexdigest()[:16]
        file = self.checkpoints / f"{name}.safetensors"
        return fine_tune(
            start,
            fit_pictures,
            validation_pictures,
            self.recipe,
            self.seed + number,
            self.device,
            file,
            decays,
        )

    def spec(self) -> Spec:
        recipe, reading = self.recipe, self.corpus.reading
        return Spec(
            classes=self.vocabulary.classes,
            background=self.vocabulary.background,
            absent=dict(self.vocabulary.absent),
            preparation=Preparation(
                units=reading.units,
                band=reading.band,
                nodata=None if reading.nodata is None else str(reading.nodata),
            ),
            views=recipe.views,
            turn_views=recipe.turn,
            tile_km=self.tile_km,
            false_unknown_rate=self.false_unknown_rate,
            recipe=recipe.model_dump(mode="json") | {"weights": Path(recipe.weights).name},
            seed=self.seed,
            data_fingerprint=self.corpus.fingerprint,
            skipped=tuple(problem.encode(errors="replace").decode() for problem in self.corpus.skipped),
            versions={name: version(name) for name in ("seaglint", "torch", "timm")},
        )

    def _pictures(self, takes: Sequence[Take], size_px: int) -> "Pictures":
        from seaglint.training.finetune import Pictures

        images = np.empty((len(takes), size_px, size_px), np.float16)
        chips = ahead(lambda take: take_chip(self.corpus, take, size_px, self.recipe.turn), takes, 64)
        for image, chip in zip(images, chips, strict=True):
            image[:] = prepare(chip, size_px)
        return Pictures(images, self.allowed[[take.chip for take in takes]])
