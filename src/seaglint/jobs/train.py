"""`train`: from labelled chips to a model."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seaglint.chips.chip import Reading, Units
from seaglint.errors import UsageError
from seaglint.files import PathLike
from seaglint.model.answering import Answering
from seaglint.model.model import Model
from seaglint.model.store import check_destination
from seaglint.progress import log
from seaglint.training.corpus import Vocabulary, read_corpus
from seaglint.training.course import Course
from seaglint.training.recipe import load_recipe
from seaglint.training.train import train as run


def train(
    data: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    recipe: PathLike = "quick",
    background: str | Sequence[str] = (),
    absent: Mapping[str, str] | None = None,
    tile_km: float | None = None,
    false_unknown_rate: float = 0.01,
    units: Units = "auto",
    nodata: float | None = None,
    band: int | str | None = None,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train on folders of class folders, or tables of paths and labels. With `out`, save the model there.

    `settings` replace values of the recipe: `backbone`, `weights`, `size`, `views`, `epochs` and the rest.
    `absent` maps a label such as "no_oil" to the class that it rules out. Files that cannot be used are
    left out, and listed in `model.spec.skipped`.
    """
    chosen = load_recipe(recipe, **settings)
    Answering(false_unknown_rate)
    if tile_km is not None and not 0 < tile_km < 1000:
        raise UsageError(f"--tile-km is {tile_km}. Give a chip's side on the ground, in kilometres.")
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")
    if out is not None:
        check_destination(Path(out), overwrite)
    corpus = read_corpus(
        [data] if isinstance(data, str | os.PathLike) else data, Reading(units, nodata, band)
    )
    vocabulary = Vocabulary.of(
        corpus.labels, [background] if isinstance(background, str) else background, absent or {}
    )
    log.info(
        "Training %s on %d chips in %d groups, of %d classes.",
        *(chosen.name, len(corpus.examples), len(set(corpus.groups)), len(vocabulary.classes)),
    )
    course = Course(corpus, vocabulary, chosen, seed, device, tile_km, false_unknown_rate)
    model = run(course)
    if out is not None:
        model = replace(model, name=Path(out).resolve().name)
        model.save(out, overwrite)
    shutil.rmtree(course.checkpoints, ignore_errors=True)
    return model
