"""Turn what a user asks for into a recipe and a training run, or refuse it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seaglint.chips.class_names import match_label, split_labels
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.progress import log
from seaglint.scenes.options import check_tile_km
from seaglint.training.columns import TILE_TOLERANCE, absent_labels, background_labels, tile_size
from seaglint.training.dataset import ChipDataset
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import Recipe, changed, load_recipe
from seaglint.training.run import TrainingRun

DEFAULT_RATE = 0.01


def choose_recipe(base: Model | None, recipe: PathLike | None, **settings: Any) -> Recipe:
    """The one named or, to extend `base`, its own."""
    if base is None:
        return load_recipe(recipe or "quick", **settings)
    own = {key: value for key, value in base.spec.recipe.items() if key in Recipe.model_fields}
    if own["epochs"]:
        raise UsageError(
            f"--from: {base.name} was fine-tuned, and only a frozen backbone can be extended. "
            "Train again on the old and the new data together."
        )
    for name, value in (settings | {"recipe": recipe}).items():
        # These change nothing that was fitted.
        if not (
            value is None or name in ("simulate", "planted") or (name == "early_exit" and value is False)
        ):
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            raise UsageError(f"--from keeps the recipe of {base.name}. Leave out {flag}.")
    return changed(own | {"simulate": ()}, settings, base.name)


def check_settings(
    base: Model | None, tile_km: float | None, false_unknown_rate: float | None, seed: int
) -> None:
    """What can be refused before any chip is read."""
    PredictOptions(false_unknown_rate)
    check_tile_km(tile_km)
    if base and base.tile_km and tile_km and not math.isclose(tile_km, base.tile_km, rel_tol=TILE_TOLERANCE):
        raise UsageError(
            f"--tile-km is {tile_km:g}, but {base.name} learned from chips of {base.tile_km:g} km. "
            "Cut the new chips at that size, or train a new model without --from."
        )
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")


def start_run(
    dataset: ChipDataset,
    recipe: Recipe,
    base: Model | None = None,
    *,
    background: str | Sequence[str] = (),
    absent: Mapping[str, str] | None = None,
    tile_km: float | None = None,
    false_unknown_rate: float | None = None,
    seed: int = 0,
    device: str = "auto",
) -> TrainingRun:
    """With `base`, the run that extends it."""
    if not recipe.multi_label and (mixed := np.array([len(e.labels) > 1 for e in dataset.examples])).any():
        log.warning(
            "The recipe %s is single-label. Left out %d chips with several.", recipe.name, mixed.sum()
        )
        dataset = dataset.take(np.flatnonzero(~mixed))
    named = [background] if isinstance(background, str) else background
    label_space = _label_space(
        dataset, recipe, base, [*named, *background_labels(dataset.examples)], absent or {}
    )
    if false_unknown_rate is None:
        false_unknown_rate = base.spec.false_unknown_rate if base else DEFAULT_RATE
    tile_km = tile_size(dataset.examples, (base and base.tile_km) or tile_km)
    run = TrainingRun(dataset, label_space, recipe, seed, device, tile_km, false_unknown_rate)
    if recipe.simulate and not run.featureless & set(dataset.labels):
        raise UsageError(
            "--simulate plants on chips of plain sea. Add some, and name their class in --background."
        )
    return run


def _label_space(
    dataset: ChipDataset, recipe: Recipe, base: Model | None, background: list[str], absent: Mapping[str, str]
) -> LabelSpace:
    labels = set(dataset.labels)
    if base:
        kept = base.training_index.where(~np.isin(base.training_index.digests, dataset.digests))
        labels |= {*kept.labels, *kept.row_labels}
    names = {name for label in labels for name in split_labels(label)}
    names |= {kind for kind in recipe.simulate if not match_label(kind, names)}
    inherited = {label: name for label, name in base.spec.absent.items() if label in names} if base else {}
    background = [*(name for name in (base.background if base else ()) if name in names), *background]
    return LabelSpace.of(names, background, inherited | absent_labels(dataset.examples, names) | dict(absent))
