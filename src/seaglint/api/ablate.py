"""`ablate`: measure each part of the reference method on the user's chips, and write the tables."""

import shutil
from collections.abc import Sequence
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.views import MAX_VIEWS
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData, read_labelled
from seaglint.options import flatten_groups
from seaglint.output_folder import OutputFolder
from seaglint.reports.ablation import ablation_page
from seaglint.studies.ablate.rows import MEMBERS
from seaglint.studies.ablate.runs import AblationRun
from seaglint.studies.ablate.study import Ablation, read_test, study
from seaglint.studies.files import write_files
from seaglint.training.dataset import read_dataset
from seaglint.training.finetune.launch import finish_on_main, none_outside_main
from seaglint.training.recipe import load_recipe
from seaglint.training.start import check_settings, start_run

SET_BY_ROWS = ("ema", "head", "pooling", "react_percentile", "scores", "views")


@none_outside_main
@flatten_groups()
def ablate(
    train: LabelledData,
    test: LabelledData,
    out: PathLike | None = None,
    *,
    recipe: PathLike = "finetune",
    max_views: int = MAX_VIEWS,
    background: str | Sequence[str] = (),
    false_unknown_rate: float = 0.01,
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Ablation:
    """Measure what each part of the reference method adds on your chips. An interrupted call resumes.

    Args:
        train: The training chips. A folder with one folder for each class, a table with `path` and `label`, a
            DataFrame, or a list of these.
        test: The test chips, in the same forms.
        out: A folder for ablation.json, ablation.csv and report.html.
        recipe: "quick", "finetune", "paper", or the path of a recipe file. It chooses the backbone and how it
            learns.
        max_views: The most views that a row uses, up to 64.
        background: The class or classes that are just sea, which scans do not list.
        false_unknown_rate: The share of known chips that may be called unknown: 0.01 is 1%.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.
        settings: Values that replace the recipe's, such as `backbone`, `size` (pixels) or `epochs`.

    Returns:
        An Ablation, which is a table with one row for each setting that was measured.

    Example:
        seaglint.ablate("train.csv", "test.csv", "ablation/").row("steps", "+ EMA")
    """
    finish_on_main("ablate, which times each row,")
    if fixed := [name for name in SET_BY_ROWS if settings.get(name) is not None]:
        raise UsageError(f"{fixed[0]} is set by each row of the ablation. Leave it out.")
    chosen = load_recipe(recipe, **settings)
    if not chosen.frozen and settings.get("members") is None:
        chosen = chosen.model_copy(update={"members": MEMBERS})
    check_settings(None, None, false_unknown_rate, seed)
    if not 1 <= max_views <= MAX_VIEWS:
        raise UsageError(f"--max-views is {max_views}. Give 1 to {MAX_VIEWS}.")
    output = None if out is None else OutputFolder(out, ("report.html", "ablation.json"), overwrite)

    examples = read_labelled(test)
    dataset = read_dataset(train, read_options)
    run = AblationRun.of(
        start_run(
            dataset,
            chosen,
            background=background,
            false_unknown_rate=false_unknown_rate,
            seed=seed,
            device=device,
        )
    )
    ablation = study(run, read_test(examples, read_options), max_views)
    if output:
        with output.writing() as scratch:
            files = {"report.html": ablation_page(ablation.results), "ablation.json": ablation.results}
            write_files(scratch, files | {"ablation.csv": ablation.records()})
    for variant in (run, run.unaugmented()):
        shutil.rmtree(variant.checkpoints, ignore_errors=True)
    return ablation
