"""`crossvalidate`: a recipe's accuracy on regions, or groups, that it was not trained on."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.prepare import picture
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData, read_labelled
from seaglint.options import flatten_groups
from seaglint.readers.chip import read_chip
from seaglint.reports import page
from seaglint.reports.explanation import ExplanationView
from seaglint.studies.crossvalidate.folds import Split
from seaglint.studies.crossvalidate.study import CrossValidation, cross_validate
from seaglint.studies.evaluate.output import output_folder, report
from seaglint.training.dataset import read_dataset
from seaglint.training.finetune.launch import finish_on_main, none_outside_main
from seaglint.training.start import check_settings, choose_recipe, start_run


@none_outside_main
@flatten_groups()
def crossvalidate(
    data: LabelledData,
    out: PathLike | None = None,
    *,
    by: str | None = None,
    folds: int | None = None,
    recipe: PathLike | None = None,
    background: str | Sequence[str] = (),
    absent: Mapping[str, str] | None = None,
    tile_km: float | None = None,
    false_unknown_rate: float | None = None,
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> CrossValidation:
    """Measure a recipe on regions, or groups, that it was not trained on.

    Args:
        data: A folder with one folder for each class, a table with `path` and `label`, a DataFrame, or a list
            of these.
        out: A folder for the same files as `evaluate` writes.
        by: A column of the table. Each of its values is held out in turn.
        folds: The number of folds, which is five without `by`. With `by`, its values are dealt into them.
        recipe: "quick", "finetune", "paper", or the path of a recipe file.
        background: The class or classes that are just sea, which scans do not list.
        absent: Labels that only rule a class out, as {"no_oil": "oil"}.
        tile_km: The side of a chip on the ground.
        false_unknown_rate: The share of known chips that may be called unknown: 0.01 is 1%.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.
        settings: Values that replace the recipe's, such as `backbone`, `weights`, `size` (pixels), `views` or
            `epochs`.

    Returns:
        An Evaluation of all folds together. Its `folds` is a table of each fold's own figures.

    Example:
        seaglint.crossvalidate("chips.csv", by="region").folds.to_pandas()
    """
    finish_on_main("crossvalidate")
    check_settings(None, tile_km, false_unknown_rate, seed)
    chosen = choose_recipe(None, recipe, **settings)
    start = partial(
        start_run,
        recipe=chosen,
        background=background,
        absent=absent,
        tile_km=tile_km,
        false_unknown_rate=false_unknown_rate,
        seed=seed,
        device=device,
    )
    examples = read_labelled(data)
    split = Split.of(examples, by, folds)
    output = output_folder(out, overwrite, data, examples)
    dataset = read_dataset(data, read_options, size_px=chosen.size if chosen.frozen else 0)
    result, tested = cross_validate(examples, dataset, split, start)

    def show(indices: Sequence[int]) -> list[ExplanationView]:
        chips = (read_chip(tested[index].path, read_options) for index in indices)
        return [ExplanationView(page.picture(picture(chip, 224)), ()) for chip in chips]

    report(output, result, data, show)
    return result
