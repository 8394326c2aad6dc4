"""`predict`: from files to the rows of a table, as they come."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from seaglint.chips.chip import ReadOptions
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.output_folder import OutputFile
from seaglint.predicting.explanations import Explained, answer_each, explanations_folder, written
from seaglint.predicting.table import PredictionTable
from seaglint.readers.inputs import ChipInput, Input, sources
from seaglint.results import Predictions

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
    """Name what each chip shows, or answer unknown. It is `Model.predict`, with clusters and masks.

    Args:
        model: A model, the path of its folder, or None for the starter.
        inputs: Image files, folders, tables with a `path` column, DataFrames or arrays: one, or a list.
        cluster: The address of a Ray cluster that shares the work, or "auto".
        masks: A folder that gets one picture for each chip, which is 255 on its slicks.
        overwrite: Whether to replace earlier output.

    Returns:
        A list with one Prediction for each chip, in order. A chip that cannot be answered has a `problem` and
        no `label`.

    Example:
        seaglint.predict(None, "chips/", masks="masks/").to_pandas()
    """
    model, listed = as_model(model), list(sources(inputs))
    if masks:
        _mask_writer(masks, model, listed, predict_options, overwrite).write(read_options)
    with _answers(model, listed, len(listed), read_options, predict_options, False, cluster) as answers:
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
    explanations = explanations_folder(explain, overwrite, read(), out) if explain else None
    model = as_model(model)
    table = PredictionTable(model, inputs, predict_options)
    if masks:
        _mask_writer(masks, model, inputs, predict_options, overwrite).write(read_options)
    # Taken now: while a cluster is joined, sys.stdout leads to standard error.
    file: TextIO = sys.stdout
    with ExitStack() as stack:
        answers = stack.enter_context(
            _answers(
                model, sources(inputs), table.total, read_options, predict_options, bool(explain), cluster
            )
        )
        if explanations:
            answers = written(answers, explanations, model.name)
        if output:
            scratch = stack.enter_context(output.writing()) / output.names[-1]
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        table.write(file, (one.prediction for one in answers))
    return table.counts


def _answers(
    model: Model,
    inputs: Iterable[ChipInput],
    total: int,
    read: ReadOptions,
    options: PredictOptions,
    explain: bool,
    cluster: str | None,
) -> AbstractContextManager[Iterator[Explained]]:
    if cluster is None:
        model.networks(options.device)  # If this fails, it does so before a table is begun.
        return nullcontext(answer_each(model, inputs, read, options, explain))
    from seaglint.cluster.predict import Predicting, answers_on

    return answers_on(cluster, model, Predicting(read, options, explain), inputs, total)


def _mask_writer(
    folder: PathLike, model: Model, inputs: Input | Iterable[Input], options: PredictOptions, overwrite: bool
) -> "MaskWriter":
    from seaglint.predicting.masks import MaskWriter

    return MaskWriter.of(folder, model, list(sources(inputs)), options, overwrite)
