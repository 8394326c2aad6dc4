"""A trained model, and the one way from chips to answers."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from seaglint.chips.chip import Chip, ReadOptions
from seaglint.chips.class_names import match_label
from seaglint.errors import SeaglintError, UsageError
from seaglint.model.cascade import Cascade
from seaglint.model.options import PredictOptions
from seaglint.model.parts import Calibration, Member, TrainingIndex, ViewOutputs
from seaglint.model.spec import Spec
from seaglint.openset.arrays import Logits, Scores
from seaglint.openset.conformal import ConformalThreshold
from seaglint.openset.early_exit import Exit, Stage, on_the_way, settle
from seaglint.openset.watch import Watch
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.readers.chip import cause, read_chip
from seaglint.readers.inputs import Input, Source, sources
from seaglint.results import UNKNOWN, Prediction
from seaglint.runtime.backbone import Network
from seaglint.runtime.encoder import Encoder, open_encoder
from seaglint.runtime.pipeline import batches

if TYPE_CHECKING:
    from seaglint.model.explain import Explanation


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Get one from `seaglint.train` or `seaglint.load`."""

    spec: Spec
    members: tuple[Member, ...]
    training_index: TrainingIndex
    calibration: Calibration
    exits: tuple[Exit, ...] = ()
    name: str = "unsaved model"
    format_2_exits: str = ""
    """The exits as format 2 spelled them in a fingerprint, by which finished scans know their model."""
    _encoders: dict[str, list[Encoder]] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, classes={list(self.classes)})"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.spec.classes

    @property
    def background(self) -> tuple[str, ...]:
        return self.spec.background

    @property
    def tile_km(self) -> float | None:
        return self.spec.tile_km

    @property
    def size_px(self) -> int:
        return max(member.backbone.size_px for member in self.members)

    @cached_property
    def fingerprint(self) -> str:
        """Differs between any two models that could answer differently."""
        checksum = hashlib.sha256(
            self.spec.model_dump_json(exclude={"notes", "versions"}, exclude_defaults=True).encode()
        )
        checksum.update(" ".join(member.backbone.key for member in self.members).encode())
        checksum.update(self.calibration.opinion.scores.tobytes())
        checksum.update((self.format_2_exits or "".join(repr(astuple(e)) for e in self.exits)).encode())
        return checksum.hexdigest()[:16]

    @flatten_groups()
    def predict(
        self,
        inputs: Input | Iterable[Input],
        *,
        read_options: ReadOptions,
        predict_options: PredictOptions,
    ) -> list[Prediction]:
        """One Prediction for each chip of `inputs`: files, arrays, folders and tables, in order."""
        return list(self.stream(sources(inputs), read_options, predict_options))

    def stream(
        self,
        inputs: Iterable[Source],
        read_options: ReadOptions = ReadOptions(),
        predict_options: PredictOptions = PredictOptions(),
    ) -> Iterator[Prediction]:
        """`predict`, lazily. A chip that cannot be answered gets a Prediction with its `problem`."""
        threshold, watch = self.threshold(predict_options), self.watch(predict_options)
        encoders = self.encoders(predict_options.device)
        exits, whole = self._way(predict_options)
        size = max(1, encoders[0].network.batch_size // (1 if exits else whole.views))
        blas = ThreadpoolController()
        for batch in batches(partial(_take, encoders, read_options), inputs, size):
            answers: Iterator[tuple[NDArray[np.float32], NDArray[np.float32], Stage]] = iter(())
            if taken := [held for _, held in batch if held]:
                # The heads are tiny. Idle BLAS threads would spin on the cores that the network needs.
                with blas.limit(limits=1, user_api="blas"):
                    cascade = Cascade(self.members, encoders, taken)
                    answers = zip(*settle(cascade, len(taken), exits, whole), strict=True)
            for row, held in batch:
                yield self._answer(row, *next(answers), threshold, watch) if held else row

    def explain(
        self, chips: Sequence[Chip], labels: Sequence[str], device: str = "auto"
    ) -> list["Explanation"]:
        """For each chip and the label it got, a heat map and the nearest training chips."""
        from seaglint.model.explain import explain

        return explain(self, chips, device, labels)

    def opinion(self, features: Sequence[NDArray[np.float32]]) -> ViewOutputs:
        """From each member's features (chips, views, dimensions)."""
        return ViewOutputs.together([member(own) for member, own in zip(self.members, features, strict=True)])

    def views(self, predict_options: PredictOptions) -> int:
        views = predict_options.views or self.spec.views
        if views > self.spec.views:
            raise UsageError(
                f"--views is {views}, but the threshold of {self.name} is calibrated for at most "
                f"{self.spec.views}. Ask for fewer, or train with --views {views}."
            )
        return views

    def replay(self, predict_options: PredictOptions) -> tuple[Logits, Scores, list[Stage]]:
        """The calibration chips' verdicts, by the way that `answering` takes on this machine."""
        way = self._way(predict_options)
        return settle(self.calibration.verdicts, len(self.calibration.labels), *way)

    def threshold(self, predict_options: PredictOptions = PredictOptions()) -> ConformalThreshold:
        rate = predict_options.false_unknown_rate
        _, scores, _ = self.replay(predict_options)
        return ConformalThreshold.fit(scores, self.spec.false_unknown_rate if rate is None else rate)

    def watch(self, predict_options: PredictOptions) -> Watch | None:
        if predict_options.watch is None:
            return None
        if (name := match_label(predict_options.watch, self.classes)) is None:
            raise UsageError(
                f'--watch: no class "{predict_options.watch}". Use one of: {", ".join(self.classes)}.'
            )
        place = self.classes.index(name)
        probabilities, _, _ = self.replay(predict_options)
        own = probabilities[self.calibration.labels == place, place]
        if not len(own):
            raise UsageError(
                f'--watch: no "{name}" chip was held out, so no miss rate can be promised. '
                "Train with chips of it from two or more groups, besides corrections."
            )
        return Watch.fit(name, own, predict_options.miss_rate)

    def encoders(self, device: str = "auto") -> list[Encoder]:
        """Each member's, opened once."""
        if device not in self._encoders:
            self._encoders[device] = [
                open_encoder(m.backbone, self.spec.turn_views, device) for m in self.members
            ]
        return self._encoders[device]

    def networks(self, device: str = "auto") -> list[Network]:
        return [encoder.network for encoder in self.encoders(device)]

    def seen(self, digest: str) -> bool:
        """Whether a chip with this digest was among the training chips."""
        return digest in self._digests

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the model as a folder. If this is interrupted, an earlier model there stays whole."""
        from seaglint.model.store.folder import save

        save(self, Path(folder), overwrite)

    @cached_property
    def _digests(self) -> frozenset[str]:
        return frozenset(self.training_index.digests)

    def _way(self, predict_options: PredictOptions) -> tuple[tuple[Exit, ...], Stage]:
        whole = Stage(self.views(predict_options), len(self.members))
        return () if predict_options.all_views else on_the_way(self.exits, whole), whole

    def _answer(
        self,
        row: Prediction,
        probabilities: NDArray[np.float32],
        score: NDArray[np.float32],
        stage: Stage,
        threshold: ConformalThreshold,
        watch: Watch | None,
    ) -> Prediction:
        if not np.isfinite(score):
            return replace(row, problem="the network gave no finite answer. Try SEAGLINT_PRECISION=f32.")
        best = self.classes[probabilities.argmax()]
        return replace(
            row,
            label=UNKNOWN if threshold.rejects(score) else best,
            best_class=best,
            confidence=float(probabilities.max()),
            score=float(score),
            typicality=float(threshold.typicality(score)),
            probabilities=dict(zip(self.classes, probabilities.tolist(), strict=True)),
            alert=watch.alerts(probabilities[self.classes.index(watch.name)], best) if watch else None,
            passes=stage.views * stage.members,
        )


def _take(
    encoders: Sequence[Encoder], read_options: ReadOptions, source: Source
) -> tuple[Prediction, list[Any]]:
    """A chip's row so far, and what each eye takes of it: nothing, if it cannot be answered."""
    row = Prediction(source.name, extra=source.extra)
    try:
        chip = read_chip(source.data, read_options)
        row = replace(row, units=chip.units, lon=chip.lon, lat=chip.lat)
        # Members of one size share one preparation.
        by_size = {encoder.size_px: encoder for encoder in encoders}
        taken = {size_px: encoder.take(chip) for size_px, encoder in by_size.items()}
        return row, [taken[encoder.size_px] for encoder in encoders]
    except SeaglintError as error:
        return replace(row, problem=cause(error, source.data)), []
