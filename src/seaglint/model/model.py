"""A trained model, and the one way from chips to answers."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from seaglint.chips.chip import Chip, Reading, Units
from seaglint.chips.labelled import match_label
from seaglint.chips.prepare import prepare
from seaglint.chips.read import read_chip
from seaglint.chips.sources import Input, Source, sources
from seaglint.chips.views import views as make_views
from seaglint.errors import SeaglintError, UsageError
from seaglint.files import PathLike
from seaglint.model.answering import MISS_RATE, Answering
from seaglint.model.parts import Calibration, Ledger, Member, Opinion
from seaglint.model.spec import Spec
from seaglint.openset.threshold import Threshold
from seaglint.openset.watch import Watch
from seaglint.results import UNKNOWN, Prediction
from seaglint.runtime.backbone import Backbone, Network
from seaglint.runtime.devices import open_network
from seaglint.runtime.pipeline import Images, Shown, embed

if TYPE_CHECKING:
    from seaglint.model.explain import Explanation


def show(chip: Chip, backbones: Sequence[Backbone], views: int, turn: bool) -> list[Images]:
    """What each backbone sees of a chip. Training, calibration and prediction all come through here."""
    sizes = {backbone.size_px for backbone in backbones}
    stacks = {size_px: make_views(prepare(chip, size_px), views, turn) for size_px in sizes}
    return [stacks[backbone.size_px] for backbone in backbones]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Get one from `seaglint.train` or `seaglint.load`."""

    spec: Spec
    members: tuple[Member, ...]
    ledger: Ledger
    calibration: Calibration
    name: str = "unsaved model"
    _networks: dict[str, list[Network]] = field(default_factory=dict, init=False)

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
        views, threshold, watch = self.views(answering), self.threshold(answering), self.watch(answering)
        networks, blas = self.networks(answering.device), ThreadpoolController()
        for batch, features in embed(networks, partial(self._show, reading, views), inputs, views):
            # The heads are tiny. Idle BLAS threads would spin on the cores that the network needs.
            with blas.limit(limits=1, user_api="blas"):
                answers = zip(*self.opinion(features).verdict(views), strict=True) if features else iter(())
            for item in batch:
                yield (
                    item.about
                    if item.images is None
                    else self._answer(item.about, *next(answers), threshold, watch)
                )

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

    def threshold(self, answering: Answering = Answering()) -> Threshold:
        rate = answering.false_unknown_rate
        _, scores = self.calibration.opinion.verdict(self.views(answering))
        return Threshold.fit(scores, self.spec.false_unknown_rate if rate is None else rate)

    def watch(self, answering: Answering) -> Watch | None:
        if answering.watch is None:
            return None
        if (name := match_label(answering.watch, self.classes)) is None:
            raise UsageError(f'--watch: no class "{answering.watch}". Use one of: {", ".join(self.classes)}.')
        place = self.classes.index(name)
        probabilities, _ = self.calibration.opinion.verdict(self.views(answering))
        own = probabilities[self.calibration.labels == place, place]
        if not len(own):
            raise UsageError(
                f'--watch: no "{name}" chip was held out, so no miss rate can be promised. '
                "Train with chips of it from two or more groups, besides corrections."
            )
        return Watch.fit(name, own, answering.miss_rate)

    def networks(self, device: str = "auto") -> list[Network]:
        """Each member's network, opened once."""
        if device not in self._networks:
            self._networks[device] = [open_network(member.backbone, device) for member in self.members]
        return self._networks[device]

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

    def _show(self, reading: Reading, views: int, source: Source) -> Shown[Prediction]:
        row = Prediction(source.name, extra=source.extra)
        try:
            chip = read_chip(source.data, reading)
            row = replace(row, units=chip.units, lon=chip.lon, lat=chip.lat)
            return Shown(row, show(chip, [m.backbone for m in self.members], views, self.spec.turn_views))
        except UsageError:
            raise
        except SeaglintError as error:
            place = f"{source.data}: " if isinstance(source.data, Path) else ""
            return Shown(replace(row, problem=str(error).removeprefix(place)), None)

    def _answer(
        self,
        row: Prediction,
        probabilities: NDArray[np.float32],
        score: NDArray[np.float32],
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
        )
