"""`train`: from labelled chips to a model."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.errors import UsageError
from seaglint.labels.labelled import LabelledData
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.model.store.write import check_destination
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.training.columns import background_labels, tile_size
from seaglint.training.dataset import ChipDataset, LabelSpace, read_dataset
from seaglint.training.extend import extend, surviving_labels
from seaglint.training.finetune import launch
from seaglint.training.recipe import Recipe, load_recipe
from seaglint.training.run import TrainingRun
from seaglint.training.train import train as train_anew

DEFAULT_RATE = 0.01


@launch.none_outside_main
@flatten_groups()
def train(
    data: LabelledData,
    out: PathLike | None = None,
    *,
    recipe: PathLike | None = None,
    from_model: Model | PathLike | None = None,
    background: str | Sequence[str] = (),
    absent: Mapping[str, str] | None = None,
    tile_km: float | None = None,
    false_unknown_rate: float | None = None,
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train on folders of class folders, or tables of paths and labels. With `out`, save the model there.

    `settings` replace values of the recipe: `backbone`, `weights`, `size`, `views`, `epochs` and the rest.
    `from_model` (a model, its folder or "starter") is extended with the data, instead of starting anew.
    `absent` maps a label such as "no_oil" to the class that it rules out. Files that cannot be used are
    left out, and listed in `model.spec.skipped`.

    Under `accelerate launch` or `torchrun` the processes fine-tune together. The main one returns the
    model, and the others return None.
    """
    base = None if from_model is None else as_model(from_model)
    chosen = (
        _recipe_of(base, recipe=recipe, **settings) if base else load_recipe(recipe or "quick", **settings)
    )
    rate = PredictOptions(false_unknown_rate).false_unknown_rate
    if rate is None:
        rate = base.spec.false_unknown_rate if base else DEFAULT_RATE
    if tile_km is not None and not 0 < tile_km < 1000:
        raise UsageError(f"--tile-km is {tile_km}. Give a chip's side on the ground, in kilometres.")
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")
    if chosen.frozen:
        launch.finish_on_main("A frozen backbone")
    else:
        launch.join(device)
    if out is not None and launch.is_main():
        check_destination(Path(out), overwrite)

    dataset = read_dataset(data, read_options, base.training_index.labels if base else ())
    label_space = _label_space(
        dataset, base, [background] if isinstance(background, str) else background, absent or {}
    )
    tile_km = tile_size(dataset.examples, tile_km or (base.tile_km if base else None))
    run = TrainingRun(dataset, label_space, chosen, seed, device, tile_km, rate)
    launch.refuse_other_jobs(run.checkpoints.name)
    log.info(
        "%s %d chips in %d groups. Classes: %s.",
        f"Extending {base.name} with" if base else f"Training {chosen.name} on",
        *(len(dataset.examples), len(set(dataset.groups)), ", ".join(label_space.classes)),
    )
    model = extend(base, run) if base else train_anew(run)
    model.threshold()  # Warns if the chips cannot support the rate.
    if out is not None:
        model = replace(model, name=Path(out).resolve().name)
        model.save(out, overwrite)
    shutil.rmtree(run.checkpoints, ignore_errors=True)
    return model


def _recipe_of(base: Model, **settings: Any) -> Recipe:
    recipe = Recipe.model_validate({k: v for k, v in base.spec.recipe.items() if k in Recipe.model_fields})
    if not recipe.frozen:
        raise UsageError(
            f"--from: {base.name} was fine-tuned, and only a frozen backbone can be extended. "
            "Train again on the old and the new data together."
        )
    changes = {name: value for name, value in settings.items() if value is not None}
    for name, value in changes.items():
        # Only a speed-up can be given up: it changes nothing that was fitted.
        if not (name == "early_exit" and value is False):
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            raise UsageError(f"--from keeps the recipe of {base.name}. Leave out {flag}.")
    return recipe.model_copy(update=changes)


def _label_space(
    dataset: ChipDataset, base: Model | None, background: Sequence[str], absent: Mapping[str, str]
) -> LabelSpace:
    background = [*background, *background_labels(dataset.examples)]
    if base is None:
        return LabelSpace.of(dataset.labels, background, absent)
    labels = [*surviving_labels(base.training_index, dataset.digests), *dataset.labels]
    inherited = {label: name for label, name in base.spec.absent.items() if label in labels}
    return LabelSpace.of(
        labels, [*(b for b in base.background if b in labels), *background], inherited | dict(absent)
    )
