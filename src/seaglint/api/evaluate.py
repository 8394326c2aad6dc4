"""`evaluate`: measure a model on labelled chips, and write the figures, the answers and the page."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from seaglint.chips.chip import ReadOptions
from seaglint.labels.labelled import read_labelled
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.predicting.explanations import for_a_page
from seaglint.progress import log
from seaglint.readers.chip import read_chip
from seaglint.readers.table import write_table
from seaglint.reports.evaluation import evaluation_page
from seaglint.reports.explanation import ExplanationView
from seaglint.studies.evaluate.study import Evaluation, assess
from seaglint.writer import OutputFolder

FILES = ("report.html", "predictions.csv", "metrics.json")


@flatten_groups()
def evaluate(
    model: Model | PathLike | None,
    data: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
) -> Evaluation:
    """Measure `model` (None: the starter) on a folder of class folders, or a table of paths and labels.

    With `out`, writes metrics.json, predictions.csv and report.html there. A label that the model lacks
    counts as unknown. A file that gives no answer is left out of the figures, and listed in
    `metrics["problems"]`. With `watch`, `metrics["watch"]` measures the alert for that class.
    """
    judged = as_model(model)
    examples = read_labelled(data, judged.classes)
    given = [data] if isinstance(data, str | os.PathLike) else data
    inputs = [*given, *(example.path for example in examples)]
    output = None if out is None else OutputFolder(out, FILES, overwrite, inputs)
    evaluation = assess(judged, examples, read_options, predict_options)
    for warning in evaluation.metrics["warnings"]:
        log.warning("%s", warning)

    def look(places: Sequence[int]) -> list[ExplanationView]:
        chips = [read_chip(examples[place].path, read_options) for place in places]
        return for_a_page(
            judged, chips, [evaluation.predictions[place].label for place in places], predict_options.device
        )

    if output:
        page = evaluation_page(
            evaluation.metrics,
            evaluation.predictions,
            look,
            ", ".join(Path(one).resolve().name for one in given),
        )
        _write(output, evaluation, page)
    return evaluation


def _write(output: OutputFolder, evaluation: Evaluation, page: str) -> None:
    classes = evaluation.metrics["model"]["classes"]
    rows = [
        prediction.row(classes, bool(evaluation.metrics["watch"])) for prediction in evaluation.predictions
    ]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with output.writing() as scratch:
        # A file's name need not be valid UTF-8.
        (scratch / "report.html").write_text(page, "utf-8", "backslashreplace")
        with (scratch / "predictions.csv").open(
            "w", encoding="utf-8", errors="backslashreplace", newline=""
        ) as file:
            write_table(file, columns, rows)
        (scratch / "metrics.json").write_text(json.dumps(evaluation.metrics, indent=2) + "\n", "utf-8")
