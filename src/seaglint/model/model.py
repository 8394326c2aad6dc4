"""A trained model, and the one way from chips to answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from seaglint.chips.chip import Chip, ReadOptions
from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike
from seaglint.model.card import notebook_html
from seaglint.model.cascade import Cascade
from seaglint.model.explain import Explainer, Explanation
from seaglint.model.fitted import FittedModel
from seaglint.model.options import PredictOptions
from seaglint.model.reading import differences
from seaglint.model.store.write import save
from seaglint.openset.conformal import ConformalThreshold
from seaglint.openset.early_exit import Stage, run_cascade
from seaglint.openset.watch import WatchList
from seaglint.options import flatten_groups
from seaglint.readers.chip import problem_text, read_chip
from seaglint.readers.inputs import ChipInput, Input, sources
from seaglint.results import NOT_FINITE, UNKNOWN, Prediction, Predictions
from seaglint.runtime.backbone import Network
from seaglint.runtime.encoder import Encoder, open_encoder
from seaglint.runtime.pipeline import batches


@dataclass(frozen=True, repr=False, eq=False)
class Model(FittedModel):
    """Get one from `seaglint.train` or `seaglint.load`."""

    _encoders: dict[str, list[Encoder]] = field(default_factory=dict, init=False)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    @flatten_groups()
    def predict(
        self,
        inputs: Input | Iterable[Input],
        *,
        read_options: ReadOptions,
        predict_options: PredictOptions,
    ) -> Predictions:
        """Name what each chip shows, or answer unknown.

        Args:
            inputs: Image files, folders, tables with a `path` column, DataFrames or arrays: one, or a list.

        Returns:
            A list with one Prediction for each chip, in order. A chip that cannot be answered has a `problem`
            and no `label`.

        Example:
            model.predict(["a.tif", "b.png"], false_unknown_rate=0.05).to_pandas()
        """
        return Predictions(self.stream(sources(inputs), read_options, predict_options))

    def stream(
        self,
        inputs: Iterable[ChipInput],
        read_options: ReadOptions = ReadOptions(),
        predict_options: PredictOptions = PredictOptions(),
    ) -> Iterator[Prediction]:
        """`predict`, lazily. A chip that cannot be answered gets a Prediction with its `problem`."""
        threshold, watch = self.threshold(predict_options), self.watch(predict_options)
        encoders = self.encoders(predict_options.device)
        exits, whole = self._stages(predict_options)
        size = max(1, encoders[0].network.batch_size // (1 if exits else whole.views))
        blas = ThreadpoolController()
        for batch in batches(partial(self._preprocess, encoders, read_options), inputs, size):
            answers: Iterator[tuple[Any, ...]] = iter(())
            if usable := [images for _, images in batch if images]:
                # The heads are tiny. Idle BLAS threads would spin on the cores that the network needs.
                with blas.limit(limits=1, user_api="blas"):
                    cascade = Cascade(self.members, encoders, usable)
                    results = run_cascade(cascade, len(usable), exits, whole)
                    answers = zip(*results, cascade.logits, strict=True)
            for row, images in batch:
                yield self._answer(row, threshold, watch, *next(answers)) if images else row

    def explain(
        self, chips: Sequence[Chip], labels: Sequence[str], predict_options: PredictOptions = PredictOptions()
    ) -> list[Explanation]:
        """For each chip and the label it got, a heat map and the nearest training chips."""
        return self.explainer(predict_options)(chips, labels) if chips else []

    def explainer(self, predict_options: PredictOptions) -> Explainer:
        return Explainer(self, self.encoders(predict_options.device), predict_options)

    def encoders(self, device: str = "auto") -> list[Encoder]:
        """Each member's, opened once."""
        if device not in self._encoders:
            if self.spec.recipe.get("head") == "kernel":
                for member in self.members:
                    member.head.anchors.decode_in_background()
            self._encoders[device] = [
                open_encoder(m.backbone, self.spec.turn_views, device) for m in self.members
            ]
        return self._encoders[device]

    def with_encoders(self, encoders: Sequence[Encoder], device: str) -> "Model":
        """The same model, which on `device` uses these instead of opening its own."""
        model = replace(self)
        model._encoders[device] = list(encoders)
        return model

    def networks(self, device: str = "auto") -> list[Network]:
        return [encoder.network for encoder in self.encoders(device)]

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the model as a folder that works offline. If this is interrupted, an earlier model stays
        whole.

        Args:
            folder: The folder to write.
            overwrite: Whether to replace a model that is already there.

        Example:
            model.save("model/")
        """
        save(self, Path(folder), overwrite)

    def _answer(
        self,
        row: Prediction,
        threshold: ConformalThreshold,
        watch: WatchList | None,
        probabilities: NDArray[np.float32],
        score: NDArray[np.float32],
        stage: Stage,
        logits: NDArray[np.float32],
    ) -> Prediction:
        if not np.isfinite(score):
            return replace(row, problem=NOT_FINITE)
        best = self.classes[probabilities.argmax()]
        label = UNKNOWN if threshold.rejects(score) else best
        by_class = dict(zip(self.classes, probabilities.tolist(), strict=True))
        shown = self.labels(probabilities, logits)
        alerts = watch.alerts(by_class, shown) if watch else ()
        return replace(
            row,
            label=label,
            labels=(UNKNOWN,) if label == UNKNOWN else shown,
            best_class=best,
            confidence=float(probabilities.max()),
            score=float(score),
            typicality=float(threshold.typicality(score)),
            probabilities=by_class,
            alert=bool(alerts) if watch else None,
            alerts=alerts,
            passes=stage.views * stage.members,
        )

    def _preprocess(
        self, encoders: Sequence[Encoder], read_options: ReadOptions, source: ChipInput
    ) -> tuple[Prediction, list[Any]]:
        """Read a chip and preprocess it for each encoder. With a problem, the list is empty."""
        row = Prediction(source.name, extra=source.extra)
        try:
            chip = read_chip(source.data, read_options)
            row = replace(row, units=chip.units, lon=chip.lon, lat=chip.lat)
            # Members of one size share one preparation.
            by_size = {encoder.size_px: encoder for encoder in encoders}
            inputs = {size_px: encoder.preprocess(chip) for size_px, encoder in by_size.items()}
        except SeaglintError as error:
            return replace(row, problem=problem_text(error, source.data)), []
        # A scan's tiles come as Chips, already brought to the model's scale.
        if not isinstance(source.data, Chip):
            for topic, message in differences(self.spec.preparation, read_options, chip, source.name):
                self._warn_once(message, topic)
        return row, [inputs[encoder.size_px] for encoder in encoders]
