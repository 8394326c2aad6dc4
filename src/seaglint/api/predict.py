"""`predict`: from files to the rows of a table, as they come."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from seaglint.chips.chip import ReadOptions
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.openset.conformal import ConformalThreshold
from seaglint.openset.metrics import wilson_interval
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.predicting.explanations import explain_each, explanations_folder, written
from seaglint.progress import log, track
from seaglint.readers.inputs import Input, extra_columns, sources
from seaglint.readers.table import write_table
from seaglint.results import UNKNOWN, Cell, Prediction, Predictions
from seaglint.writer import OutputFile

if TYPE_CHECKING:
    from seaglint.predicting.masks import MaskWriter


@flatten_groups()
def predict(
    model: Model | PathLike | None,
    inputs: Input | Iterable[Input],
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    cluster: str | None = None,
    masks: PathLike | None = None,
    overwrite: bool = False,
) -> Predictions:
    """`Model.predict` with `model` (None: the starter), on the Ray cluster at `cluster` if one is given.

    With `masks`, that folder gets `<chip>.png` for each chip: 255 on its slicks.
    """
    model = as_model(model)
    if masks:
        inputs = list(sources(inputs))
        _mask_writer(masks, model, inputs, predict_options, overwrite).write(read_options)
    if cluster is None:
        return Predictions(model.stream(sources(inputs), read_options, predict_options))
    from seaglint.cluster.predict import Predicting, answers_on

    listed = list(sources(inputs))
    with answers_on(
        cluster, model, Predicting(read_options, predict_options), listed, len(listed)
    ) as answers:
        return Predictions(one.prediction for one in answers)


@flatten_groups()
def predict_table(
    model: Model | PathLike | None,
    inputs: Sequence[Input],
    out: Path | None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
    explain: Path | None = None,
    masks: Path | None = None,
    cluster: str | None = None,
) -> Counter[str]:
    """Write one row for each chip to `out`, or to standard output. Counts each label; "" is no answer.

    With `explain`, that folder gets a heat map and the nearest training chips for each.
    """

    def read() -> Iterator[object]:
        return chain(inputs, (source.data for source in sources(inputs)))

    output = OutputFile(out, overwrite, read()) if out else None
    if explain:
        explanations = explanations_folder(explain, overwrite, read(), out)
    model = as_model(model)
    outlines = _mask_writer(masks, model, inputs, predict_options, overwrite) if masks else None
    threshold, counts = model.threshold(predict_options), Counter[str]()
    if watch := model.watch(predict_options):
        log.info("%s", watch.promise())
    extra = dict.fromkeys(extra_columns(inputs), "")
    # Listing is cheap, gives the time left, and refuses a bad table before any work is done.
    total = sum(1 for _ in sources(inputs))
    columns = list(Prediction("", extra=extra).row(model.classes, bool(watch)))

    def rows(predictions: Iterable[Prediction]) -> Iterator[dict[str, Cell]]:
        for prediction in track(predictions, "Predicting", total):
            counts[prediction.label] += 1
            if prediction.problem:
                log.warning("%s: %s", prediction.path, prediction.problem)
            yield replace(prediction, extra=extra | dict(prediction.extra)).row(model.classes, bool(watch))

    if outlines:
        outlines.write(read_options)
    # Taken now: while a cluster is joined, sys.stdout leads to standard error.
    file: TextIO = sys.stdout
    with ExitStack() as stack:
        if cluster is None:
            model.networks(predict_options.device)
            predictions = model.stream(sources(inputs), read_options, predict_options)
            if explain:
                explained = explain_each(
                    model, sources(inputs), predictions, read_options, predict_options.device
                )
        else:
            from seaglint.cluster.predict import Predicting, answers_on

            job = Predicting(read_options, predict_options, bool(explain))
            explained = stack.enter_context(answers_on(cluster, model, job, sources(inputs), total))
            predictions = (one.prediction for one in explained)
        if explain:
            predictions = (one.prediction for one in written(explained, explanations, model.name))
        if output:
            scratch = stack.enter_context(output.writing()) / output.names[-1]
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        write_table(file, columns, rows(predictions))
    _notice_drift(counts[UNKNOWN], total - counts[""], threshold)
    return counts


def _mask_writer(
    folder: PathLike, model: Model, inputs: Input | Iterable[Input], options: PredictOptions, overwrite: bool
) -> "MaskWriter":
    from seaglint.predicting.masks import MaskWriter

    return MaskWriter.of(folder, model, list(sources(inputs)), options, overwrite)


def _notice_drift(unknown: int, answered: int, threshold: ConformalThreshold) -> None:
    # One model's own rate varies about the promised one, by as much as its calibration chips allow.
    usual = wilson_interval(threshold.rate * threshold.n, threshold.n).high
    if unknown >= 5 and wilson_interval(unknown, answered).low > usual:
        log.warning(
            "%d of %d chips are unknown, far more than the %.3g%% expected of known classes. They hold "
            "something new, or come from another sea or processing, for which the promise does not hold.",
            *(unknown, answered, threshold.rate * 100),
        )
