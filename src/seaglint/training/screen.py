"""Calibrate the screen with which a scan clears plain sea."""

from collections.abc import Sequence

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.labels.labelled import Example
from seaglint.model.fitted import FittedModel
from seaglint.model.screen import Screen, Textures, texture
from seaglint.model.spec import Spec
from seaglint.readers.chip import read_chip
from seaglint.runtime.pipeline import ahead

MOST_PLAIN, MOST_OTHERS = 200, 600


def fit_screen(
    spec: Spec, examples: Sequence[Example], read_options: ReadOptions, base: FittedModel | None = None
) -> Screen | None:
    """For a model of `spec`, trained on `examples`, or made by adding them to `base`."""

    def textures(chosen: Sequence[Example], most: int) -> Textures:
        sample = np.random.default_rng(0).permutation(len(chosen))[:most]
        return np.array([*ahead(lambda i: texture(read_chip(chosen[i].path, read_options)), sample, 16)])

    if not (spec.background and spec.tile_km and spec.recipe["early_exit"]):
        return None
    shown = set(spec.classes) - set(spec.background)
    others = [one for one in examples if shown.intersection(one.labels)]
    if base is None:
        plain = [one for one in examples if one.label in spec.background]
        return Screen.fit(textures(plain, MOST_PLAIN), textures(others, MOST_OTHERS))
    if base.screen is None or not set(base.background) <= set(spec.background):
        return None
    return base.screen.tightened(textures(others, MOST_OTHERS)) if others else base.screen
