"""`evaluate`: measure a model on labelled chips, and write the figures, the answers and the page."""

from collections.abc import Sequence

from seaglint.chips.chip import ReadOptions
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData, read_labelled
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.predicting.explanations import for_a_page
from seaglint.readers.chip import read_chip
from seaglint.reports.explanation import ExplanationView
from seaglint.studies.evaluate.output import output_folder, report
from seaglint.studies.evaluate.study import Evaluation, assess


@flatten_groups()
def evaluate(
    model: Model | PathLike | None,
    data: LabelledData,
    out: PathLike | None = None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
) -> Evaluation:
    """Measure a model on labelled chips that it has not seen.

    A label that the model lacks counts as unknown. A file that gives no answer is left out of the figures,
    and is listed in `metrics["problems"]`.

    Args:
        model: A model, the path of its folder, or None for the starter.
        data: A folder with one folder for each class, a table with `path` and `label`, a DataFrame, or a list
            of these.
        out: A folder for metrics.json, predictions.csv, report.html, methods.txt and figures/.
        overwrite: Whether to replace earlier output.

    Returns:
        An Evaluation. Its figures, such as `open_set_accuracy`, are fractions from 0 to 1. Its `metrics` has
        all of metrics.json.

    Example:
        seaglint.evaluate("model/", "test/").per_class.to_pandas()
    """
    model = as_model(model)
    examples = read_labelled(data, model.classes)
    output = output_folder(out, overwrite, data, examples)
    result = assess(model, examples, read_options, predict_options)

    def explain(indices: Sequence[int]) -> list[ExplanationView]:
        chips = [read_chip(examples[index].path, read_options) for index in indices]
        return for_a_page(model, chips, [result.predictions[i].label for i in indices], predict_options)

    report(output, result, data, explain)
    return result
