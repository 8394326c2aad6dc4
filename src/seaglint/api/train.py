"""`train`: from labelled chips to a model."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.roles import declared_roles
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData
from seaglint.model.model import Model
from seaglint.model.store.folder import as_model
from seaglint.model.store.write import check_destination
from seaglint.options import flatten_groups
from seaglint.progress import log
from seaglint.training.columns import region_column
from seaglint.training.dataset import read_dataset
from seaglint.training.extend import extend
from seaglint.training.finetune import launch
from seaglint.training.recalibrate import recalibrate as recalibrated
from seaglint.training.run import TrainingRun
from seaglint.training.start import check_settings, choose_recipe, start_run
from seaglint.training.train import train as train_anew


@launch.none_outside_main
@flatten_groups()
def train(
    data: LabelledData,
    out: PathLike | None = None,
    *,
    recipe: PathLike | None = None,
    from_model: Model | PathLike | None = None,
    recalibrate: bool = False,
    background: str | Sequence[str] = (),
    absent: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    tile_km: float | None = None,
    false_unknown_rate: float | None = None,
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train a model on labelled chips. Files that cannot be used are listed in `model.spec.skipped`.

    Args:
        data: A folder with one folder for each class, a table with `path` and `label`, a DataFrame, or a list
            of these.
        out: The folder to save the model in.
        recipe: "quick", "finetune", "paper", or the path of a recipe file. The default is "quick".
        from_model: A model, its folder or "starter", which is extended with the data.
        recalibrate: Whether the data only resets the thresholds of `from_model`.
        background: The class or classes that are just sea, which scans do not list.
        absent: Labels that only rule a class out, as {"no_oil": "oil"}.
        roles: What a scan does with a class whose name does not say: "slick", "region", "line" or "targets".
        tile_km: The side of a chip on the ground, which `scan` needs.
        false_unknown_rate: The share of known chips that may be called unknown: 0.01 is 1%. That is the
            default.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.
        settings: Values that replace the recipe's, such as `backbone`, `weights`, `size` (pixels), `views`,
            `epochs` or `simulate`.

    Returns:
        The Model. Under `accelerate launch` or `torchrun`, all processes but the main one get None.

    Example:
        model = seaglint.train("chips/", "model/", background="plain_sea", tile_km=12)
    """
    base = None if from_model is None else as_model(from_model)
    check_settings(base, tile_km, false_unknown_rate, seed)
    if recalibrate:
        _check_recalibration(
            base, recipe=recipe, background=background or None, absent=absent or None, **settings
        )
    chosen = None if recalibrate else choose_recipe(base, recipe, **settings)
    if chosen and not chosen.frozen:
        launch.join(device)
    else:
        launch.finish_on_main("A frozen backbone")
    if out is not None and launch.is_main():
        check_destination(Path(out), overwrite)

    known = (*base.classes, *base.spec.absent) if base else ()
    dataset = read_dataset(data, read_options, known, chosen.size if chosen and chosen.frozen else 0)
    run = chosen and start_run(
        dataset,
        chosen,
        base,
        background=background,
        absent=absent,
        tile_km=tile_km,
        false_unknown_rate=false_unknown_rate,
        seed=seed,
        device=device,
    )
    classes = run.label_space.classes if run else base.classes if base else ()
    declared = (base.spec.roles if base else {}) | declared_roles(roles or {}, classes)
    if run:
        model = _fit(base, run)
    elif base:
        model = recalibrated(base, dataset, false_unknown_rate, device)
    model = replace(model, spec=model.spec.model_copy(update={"roles": declared}))
    model.threshold()  # Warns if the chips cannot support the rate.
    if out is not None:
        model = replace(model, name=Path(out).resolve().name)
        model.save(out, overwrite)
    if run:
        shutil.rmtree(run.checkpoints, ignore_errors=True)
    return model


def _fit(base: Model | None, run: TrainingRun) -> Model:
    launch.refuse_other_jobs(run.checkpoints.name)
    log.info(
        "%s %d chips in %d groups. Classes: %s.",
        f"Extending {base.name} with" if base else f"Training {run.recipe.name} on",
        *(len(run.dataset.examples), len(set(run.dataset.groups)), ", ".join(run.label_space.classes)),
    )
    model = extend(base, run) if base else train_anew(run)
    if column := region_column(run.dataset.examples):
        log.info(
            "For the accuracy on a new %s, run: seaglint crossvalidate DATA --by %s --out DIR", column, column
        )
    return model


def _check_recalibration(base: Model | None, **settings: Any) -> None:
    if base is None:
        raise UsageError("--recalibrate resets the thresholds of a trained model. Name it with --from.")
    if given := [name for name, value in settings.items() if value is not None]:
        raise UsageError(
            f"--recalibrate changes only the thresholds. Leave out --{given[0].replace('_', '-')}."
        )
