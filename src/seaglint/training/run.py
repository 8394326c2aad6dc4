"""One training run: its data, recipe and seed, and the steps that follow from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from seaglint.chips.prepare import prepare
from seaglint.model.parts import AUGMENTED, TrainingIndex
from seaglint.model.spec import Preparation, Spec
from seaglint.openset.arrays import Allowed, Embeddings, Indices
from seaglint.outputs import cache_folder
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import find_weights
from seaglint.runtime.pipeline import ahead
from seaglint.training.columns import ticked
from seaglint.training.dataset import ChipDataset, LabelSpace
from seaglint.training.embeddings import Extraction, Sample, plan_copies, sample_chip
from seaglint.training.fit import FIT, VALIDATION
from seaglint.training.recipe import Recipe

# torch and timm are imported where they are used: extending a compiled model needs neither.
if TYPE_CHECKING:
    from seaglint.training.finetune.loop import Pictures, Tuned

SMALLEST_PX = 64
AFTER_LEARNING = {
    *("name", "pooling", "members", "views", "early_exit"),
    *("head", "scores", "react_percentile"),
}
"""Recipe values that do not change what a member's backbone learns."""


@dataclass(frozen=True)
class TrainingRun:
    """All that one training run starts from."""

    dataset: ChipDataset
    label_space: LabelSpace
    recipe: Recipe
    seed: int = 0
    device: str = "auto"
    tile_km: float | None = None
    false_unknown_rate: float = 0.01

    @property
    def allowed(self) -> Allowed:
        return self.label_space.allowed(self.dataset.labels)

    @property
    def checkpoints(self) -> Path:
        """The folder that the same run, started again, resumes from."""
        learning = self.recipe.model_dump(exclude=AFTER_LEARNING)
        identity = ascii(
            (self.dataset.fingerprint, self.label_space, learning, self.seed, version("seaglint"))
        )
        return cache_folder() / "checkpoints" / hashlib.sha256(identity.encode()).hexdigest()[:24]

    def backbones(self) -> list[Backbone]:
        """Each member's backbone before any learning."""
        recipe, size_px = self.recipe, self.recipe.size
        if recipe.shrink_to_chips:
            size_px = min(size_px, max(SMALLEST_PX, self.dataset.side_px))
        return [
            Backbone(
                name, size_px, recipe.pooling, find_weights(name, size_px, recipe.weights, self.seed + number)
            )
            for number, name in enumerate(recipe.member_backbones)
        ]

    def copies(self, chips: Sequence[int]) -> list[Sample]:
        return plan_copies(self.dataset, chips, self.label_space, self.recipe.copies, self.seed)

    def training_index(self, chips: Sequence[int] = (), views: int = 1) -> TrainingIndex:
        """The training index whose rows are the views of each of `chips`, then their copies."""
        examples, copies = self.dataset.examples, [take.chip for take in self.copies(chips)]
        return TrainingIndex(
            # The folders above would tell whoever gets the model about this machine.
            names=tuple("/".join(PurePosixPath(e.name.replace("\\", "/")).parts[-2:]) for e in examples),
            digests=self.dataset.digests,
            labels=tuple(self.dataset.labels),
            given_groups=tuple(example.group for example in examples),
            groups=self.dataset.groups,
            corrections=np.array([ticked(example, "correction") for example in examples]),
            row_chips=np.array([*np.repeat(chips, views), *copies], np.intp),
            patch_hashes=np.zeros((len(examples), 64), np.uint64),
            row_views=np.array([*range(views)] * len(chips) + [AUGMENTED] * len(copies), np.intp),
        )

    def rows(self, extract: Extraction, chips: Sequence[int], views: int) -> Embeddings:
        """The embeddings of the rows of `training_index(chips, views)`."""
        parts = [extract([Sample(chip) for chip in chips], views, "Describing chips")]
        if copies := self.copies(chips):
            parts.append(extract(copies, 1, "Describing augmented samples"))
        return np.concatenate([part.reshape(-1, part.shape[2]) for part in parts])

    def extraction(self, backbone: Backbone) -> Extraction:
        return Extraction.on(self.dataset, backbone, self.recipe.turn, self.device)

    def tune(
        self, start: Backbone, number: int, part: Indices, decays: Sequence[float]
    ) -> dict[float, "Tuned"]:
        """Fine-tune member `number` on the FIT part."""
        from seaglint.training.finetune.loop import fine_tune

        fit, validation = (np.flatnonzero(part == side).tolist() for side in (FIT, VALIDATION))
        fit_pictures = self._pictures([*map(Sample, fit), *self.copies(fit)], start.size_px)
        validation_pictures = self._pictures([*map(Sample, validation)], start.size_px)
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
        recipe, read_options = self.recipe, self.dataset.read_options
        return Spec(
            classes=self.label_space.classes,
            background=self.label_space.background,
            absent=dict(self.label_space.absent),
            preparation=Preparation(
                method="median_stretch",
                units=read_options.units,
                band=read_options.band,
                found=self.dataset.profile,
                nodata=None if read_options.nodata is None else str(read_options.nodata),
            ),
            views=recipe.views,
            turn_views=recipe.turn,
            tile_km=self.tile_km,
            false_unknown_rate=self.false_unknown_rate,
            recipe=recipe.model_dump(mode="json") | {"weights": Path(recipe.weights).name},
            seed=self.seed,
            data_fingerprint=self.dataset.fingerprint,
            skipped=tuple(problem.encode(errors="replace").decode() for problem in self.dataset.skipped),
            versions={
                name: version(name) for name in ("seaglint", "openvino", "torch", "timm") if find_spec(name)
            },
        )

    def _pictures(self, samples: Sequence[Sample], size_px: int) -> "Pictures":
        from seaglint.training.finetune.loop import Pictures

        images = np.empty((len(samples), size_px, size_px), np.float16)
        chips = ahead(lambda take: sample_chip(self.dataset, take, size_px, self.recipe.turn), samples, 64)
        for image, chip in zip(images, chips, strict=True):
            image[:] = prepare(chip, size_px)
        return Pictures(images, self.allowed[[take.chip for take in samples]])
