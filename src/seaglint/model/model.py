"""A trained model, and the one way from chips to answers."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from seaglint.chips.chip import Chip, Reading, Units
from seaglint.chips.labelled import match_label
from seaglint.chips.read import cause, read_chip
from seaglint.chips.sources import Input, Source, sources
from seaglint.errors import SeaglintError, UsageError
from seaglint.files import PathLike
from seaglint.model.answering import MISS_RATE, Answering
from seaglint.model.eyes import Eye, HostEye, open_eye
from seaglint.model.looking import Looking
from seaglint.model.parts import Calibration, Int8, Ledger, Member, Opinion
from seaglint.model.spec import Spec
from seaglint.openset.arrays import Logits, Scores
from seaglint.openset.early import Exit, Stage, on_the_way, settle
from seaglint.openset.threshold import Threshold
from seaglint.openset.watch import Watch
from seaglint.results import UNKNOWN, Prediction
from seaglint.runtime.backbone import Network
from seaglint.runtime.devices import open_int8
from seaglint.runtime.pipeline import batches

if TYPE_CHECKING:
    from seaglint.model.explain import Explanation


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Get one from `seaglint.train` or `seaglint.load`."""

    spec: Spec
    members: tuple[Member, ...]
    ledger: Ledger
    calibration: Calibration
    exits: tuple[Exit, ...] = ()
    int8: Int8 | None = None
    name: str = "unsaved model"
    _eyes: dict[str, list[Eye]] = field(default_factory=dict, init=False)
    _int8_eyes: dict[str, Eye | None] = field(default_factory=dict, init=False)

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
        checksum = hashlib.sha256(self.spec.model_dump_json(exclude={"notes", "versions"}).encode())
        checksum.update(" ".join(member.backbone.key for member in self.members).encode())
        checksum.update(self.calibration.opinion.scores.tobytes())
        checksum.update("".join(map(repr, self.exits)).encode())
        return checksum.hexdigest()[:16]

    def predict(
        self,
        inputs: Input | Iterable[Input],
        *,
        false_unknown_rate: float | None = None,
        views: int | None = None,
        all_views: bool = False,
        units: Units = "auto",
        nodata: float | None = None,
        band: int | str | None = None,
        device: str = "auto",
        watch: str | None = None,
        miss_rate: float = MISS_RATE,
    ) -> list[Prediction]:
        """One Prediction for each chip of `inputs`: files, arrays, folders and tables, in order."""
        answering = Answering(false_unknown_rate, views, device, watch, miss_rate, all_views)
        return list(self.stream(sources(inputs), Reading(units, nodata, band), answering))

    def stream(
        self, inputs: Iterable[Source], reading: Reading = Reading(), answering: Answering = Answering()
    ) -> Iterator[Prediction]:
        """`predict`, lazily. A chip that cannot be answered gets a Prediction with its `problem`."""
        threshold, watch = self.threshold(answering), self.watch(answering)
        eyes, int8 = self.eyes(answering.device), self._int8_eye(answering)
        exits, whole = self._way(answering, bool(int8))
        size = max(1, eyes[0].network.batch_size // (1 if exits else whole.views))
        blas = ThreadpoolController()
        for batch in batches(partial(_take, eyes, reading), inputs, size):
            answers: Iterator[tuple[NDArray[np.float32], NDArray[np.float32], Stage]] = iter(())
            if taken := [held for _, held in batch if held]:
                # The heads are tiny. Idle BLAS threads would spin on the cores that the network needs.
                with blas.limit(limits=1, user_api="blas"):
                    looking = Looking(self.members, eyes, int8, taken)
                    answers = zip(*settle(looking, len(taken), exits, whole), strict=True)
            for row, held in batch:
                yield self._answer(row, *next(answers), threshold, watch) if held else row

    def explain(
        self, chips: Sequence[Chip], labels: Sequence[str], device: str = "auto"
    ) -> list["Explanation"]:
        """For each chip and the label it got, a heat map and the nearest training chips."""
        from seaglint.model.explain import explain

        return explain(self, chips, device, labels)

    def opinion(self, features: Sequence[NDArray[np.float32]]) -> Opinion:
        """From each member's features (chips, views, dimensions)."""
        return Opinion.together([member(own) for member, own in zip(self.members, features, strict=True)])

    def views(self, answering: Answering) -> int:
        views = answering.views or self.spec.views
        if views > self.spec.views:
            raise UsageError(
                f"--views is {views}, but the threshold of {self.name} is calibrated for at most "
                f"{self.spec.views}. Ask for fewer, or train with --views {views}."
            )
        return views

    def replay(self, answering: Answering, int8: bool | None = None) -> tuple[Logits, Scores, list[Stage]]:
        """The calibration chips' verdicts, by the way that `answering` takes on this machine."""
        way = self._way(answering, bool(self._int8_eye(answering)) if int8 is None else int8)
        return settle(self.calibration.verdicts, len(self.calibration.labels), *way)

    def threshold(self, answering: Answering = Answering()) -> Threshold:
        rate = answering.false_unknown_rate
        _, scores, _ = self.replay(answering)
        return Threshold.fit(scores, self.spec.false_unknown_rate if rate is None else rate)

    def watch(self, answering: Answering) -> Watch | None:
        if answering.watch is None:
            return None
        if (name := match_label(answering.watch, self.classes)) is None:
            raise UsageError(f'--watch: no class "{answering.watch}". Use one of: {", ".join(self.classes)}.')
        place = self.classes.index(name)
        probabilities, _, _ = self.replay(answering)
        own = probabilities[self.calibration.labels == place, place]
        if not len(own):
            raise UsageError(
                f'--watch: no "{name}" chip was held out, so no miss rate can be promised. '
                "Train with chips of it from two or more groups, besides corrections."
            )
        return Watch.fit(name, own, answering.miss_rate)

    def eyes(self, device: str = "auto") -> list[Eye]:
        """Each member's, opened once."""
        if device not in self._eyes:
            self._eyes[device] = [open_eye(m.backbone, self.spec.turn_views, device) for m in self.members]
        return self._eyes[device]

    def networks(self, device: str = "auto") -> list[Network]:
        return [eye.network for eye in self.eyes(device)]

    def seen(self, digest: str) -> bool:
        """Whether a chip with this digest was among the training chips."""
        return digest in self._digests

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the model as a folder. If this is interrupted, an earlier model there stays whole."""
        from seaglint.model.store import save

        save(self, Path(folder), overwrite)

    @cached_property
    def _digests(self) -> frozenset[str]:
        return frozenset(self.ledger.digests)

    def _way(self, answering: Answering, int8: bool) -> tuple[tuple[Exit, ...], Stage]:
        whole = Stage(self.views(answering), len(self.members))
        return () if answering.all_views else on_the_way(self.exits, whole, int8), whole

    def _int8_eye(self, answering: Answering) -> Eye | None:
        device, backbone = answering.device, self.members[0].backbone
        if not self.int8 or answering.all_views:
            return None
        if device not in self._int8_eyes:
            network = open_int8(backbone, self.int8.graph, device)
            turn = self.spec.turn_views
            self._int8_eyes[device] = HostEye(network, backbone.size_px, turn) if network else None
        return self._int8_eyes[device]

    def _answer(
        self,
        row: Prediction,
        probabilities: NDArray[np.float32],
        score: NDArray[np.float32],
        stage: Stage,
        threshold: Threshold,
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
            int8=stage.int8,
        )


def _take(eyes: Sequence[Eye], reading: Reading, source: Source) -> tuple[Prediction, list[Any]]:
    """A chip's row so far, and what each eye takes of it: nothing, if it cannot be answered."""
    row = Prediction(source.name, extra=source.extra)
    try:
        chip = read_chip(source.data, reading)
        row = replace(row, units=chip.units, lon=chip.lon, lat=chip.lat)
        # Members of one size share one preparation.
        by_size = {eye.size_px: eye for eye in eyes}
        taken = {size_px: eye.take(chip) for size_px, eye in by_size.items()}
        return row, [taken[eye.size_px] for eye in eyes]
    except SeaglintError as error:
        return replace(row, problem=cause(error, source.data)), []
