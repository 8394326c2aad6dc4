"""`explain`: a heat map and the nearest training chips for every answer."""

from collections.abc import Iterable
from pathlib import Path

from seaglint.chips.chip import ReadOptions
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.predicting.explanations import Explanations, answer_each, explanations_folder, written
from seaglint.readers.inputs import Input, sources


@flatten_groups("watch", "miss_rate")
def explain(
    model: Model | PathLike | None,
    inputs: Input | Iterable[Input],
    out: PathLike | None = None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
) -> Explanations:
    """Answer each chip, and show why with a heat map and the nearest training chips.

    Args:
        model: A model, the path of its folder, or None for the starter.
        inputs: Image files, folders, tables with a `path` column, DataFrames or arrays: one, or a list.
        out: A folder for explanations.csv, report.html and a picture for each chip.
        overwrite: Whether to replace earlier output.

    Returns:
        A list with one item for each chip. An item has a `prediction`, and an `explanation` with `heat` and
        `nearest`.

    Example:
        seaglint.explain(None, "a.tif")[0].explanation.nearest
    """
    model, listed = as_model(model), list(sources(inputs))
    output = None if out is None else explanations_folder(Path(out), overwrite, (one.data for one in listed))
    explained = answer_each(model, listed, read_options, predict_options, explain=True)
    return Explanations(explained if output is None else written(explained, output, model.name))
