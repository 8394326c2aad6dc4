"""The pixels of each kind of augmented sample."""

import numpy as np
from numpy.random import Generator

from seaglint.chips.chip import Chip
from seaglint.simulate.fields import Field, frame, from_db, log_uniform, step
from seaglint.simulate.not_sea import not_sea
from seaglint.simulate.signatures import signature
from seaglint.training.augment.patch import Patch
from seaglint.training.augment.processing import reprocess
from seaglint.training.augment.scene_effects import (
    coast,
    off_centre,
    radiometry_db,
    sea_state_db,
    strong_wind_db,
)

VISIBLE_LOOKS = 0.45
"""A contrast c stays six deviations above speckle, at the scale of a thin slick, with this / c² looks."""


def augmented(patch: Patch, rng: Generator, background: bool) -> Chip:
    """A `background` chip shows nothing that must stay visible, so it is flattened and disturbed more."""
    if background:
        flattened = patch.amplitude ** (
            rng.uniform(0, 0.5) if rng.random() < 0.4 else log_uniform(rng, 0.8, 1.6)
        )
        patch = Patch(flattened, patch.valid)
        if rng.random() < 0.2:
            patch *= Patch.from_db(strong_wind_db(len(patch.valid), rng))
        return _in_a_scene(patch, rng, None)
    if rng.random() < 0.15:
        patch = off_centre(patch, rng)
    patch = Patch(patch.amplitude ** log_uniform(rng, 0.8, 1.8), patch.valid)
    return _in_a_scene(patch, rng, patch.contrast)


def mixture(first: Patch, second: Patch, rng: Generator) -> Chip:
    """Phenomena multiply the sea's backscatter, so two in one place are the product of their chips."""
    first, second = first.fading(3 * second.contrast), second.fading(3 * first.contrast)
    both = first * second
    if rng.random() < 0.8 and both.valid.mean() > 0.25:
        return Chip(both.amplitude, both.valid)
    both = both if both.valid.mean() > 0.25 else Patch(both.amplitude, first.valid | second.valid)
    return reprocess(both.amplitude**2, both.valid, rng, _fewest_looks(min(first.contrast, second.contrast)))


def planted(kind: str, sea: Patch, rng: Generator, background: bool) -> Chip:
    """A simulated phenomenon on a real sea, whose own contrast is lowered until the phenomenon stands out."""
    db = signature(kind, rng, len(sea.valid))
    # The sea keeps its level where most of the chip is calm.
    change = Patch.from_db(db - np.median(db[::4, ::4]) * (kind == "low_wind"))
    contrast = change.contrast
    if kind == "oil" and background:
        # A thin trail is seen along its length, although it fills no coarse cell.
        contrast = max(contrast, 0.85 * (1 - float(change.amplitude.min())))
    share = rng.uniform(0.15, 0.7) if background else rng.uniform(0.3, 0.9)
    return _in_a_scene(sea.fading(contrast * share) * change, rng, contrast, masks=background)


def control(sea: Patch, rng: Generator) -> Chip:
    """A sea as smooth as those under `planted`, or smooth in part, with nothing on it."""
    size_px = len(sea.valid)
    kept: np.float32 | Field = np.float32(log_uniform(rng, 0.02, 0.5))
    if rng.random() < 0.4:
        u, v = frame(rng, size_px, 0.4)
        kept = kept + rng.uniform(0.5, 1.2) * step(np.minimum(u, v + rng.uniform(0, 1)), 0.02)
    sea = Patch(sea.amplitude**kept, sea.valid)
    valid = coast(sea, rng, True) if rng.random() < 0.4 else sea.valid
    db = radiometry_db(size_px, rng) * log_uniform(rng, 0.05, 0.8)
    return reprocess(sea.amplitude**2 * from_db(db), valid, rng)


def outlier(number: int, size_px: int, rng: Generator) -> Chip:
    db, radar = not_sea(number, rng, size_px)
    patch = Patch.from_db(db - np.median(db[::4, ::4]))
    if radar:
        return reprocess(patch.amplitude**2, patch.valid, rng, 30)
    return Chip(patch.amplitude, patch.valid)


def _in_a_scene(patch: Patch, rng: Generator, contrast: float | None, masks: bool = True) -> Chip:
    """`contrast` is that of what must stay visible."""
    size_px = len(patch.valid)
    db = radiometry_db(size_px, rng)
    if contrast is None or rng.random() < 0.4:
        db += sea_state_db(size_px, rng)
    if contrast is not None:
        db *= min(0.8, 1.6 * contrast)
    valid = coast(patch, rng, contrast is None) if masks and rng.random() < 0.22 else patch.valid
    return reprocess(patch.amplitude**2 * from_db(db), valid, rng, _fewest_looks(contrast or 1))


def _fewest_looks(contrast: float) -> float:
    return VISIBLE_LOOKS / max(contrast, 1e-3) ** 2
