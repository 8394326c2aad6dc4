"""Copies of training chips with what real scenes add to a sea: speckle, noise, masks, seams and wind.

None of these says anything about the class, so a model fitted on the copies learns to look past them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, shift

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import prepare, resize, shrink

Field = NDArray[np.float32]

LOOKS = (30, 500)
"""From a real IW scene averaged to 50 m, to a speckle-filtered chip."""
MASKED_SHARE = (0.1, 0.68)
EVIDENCE_KEPT, EVIDENCE_SEEN = 0.6, 0.3
"""How much of what makes a chip its class must outlast a mask, and a shift."""


def augment_chip(chip: Chip, size_px: int, rng: np.random.Generator, *, background: bool, turn: bool) -> Chip:
    """One random copy of `chip`, `size_px` square.

    A `background` chip shows nothing that must stay visible, so it may be flattened, and disturbed more.
    """
    small = shrink(chip, size_px)
    amplitude, valid = small.amplitude, small.valid
    if turn:
        quarters, step = int(rng.integers(4)), int(rng.choice((1, -1)))
        amplitude, valid = np.rot90(amplitude, quarters)[:, ::step], np.rot90(valid, quarters)[:, ::step]
    level = np.median(amplitude[valid]) or amplitude[valid].mean()
    amplitude = np.where(valid, amplitude / level, 1).astype(np.float32)

    evidence = None if background else _evidence(Chip(amplitude, valid))
    cut = rng.random() < 0.25
    if cut:
        amplitude, valid, evidence = _off_centre(amplitude, valid, evidence, rng)
    flatten = background and rng.random() < 0.5
    power = amplitude ** (2 * (rng.uniform(0, 0.5) if flatten else _log_uniform(rng, 0.7, 1.8)))
    power = power * 10 ** (_disturbance_db(size_px, rng, 1.0 if background else 0.4) / 10)
    if cut or flatten or rng.random() < 0.75:
        power = _speckled(power, rng)
    if rng.random() < 0.35:
        valid = valid & _spare(evidence, valid, rng)
    return Chip(np.sqrt(power).astype(np.float32), valid)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth_field(size_px: int, cells: int, rng: np.random.Generator) -> Field:
    """Random patches, about `cells` across the chip, with unit deviation."""
    coarse = gaussian_filter(rng.standard_normal((4 * cells, 4 * cells), np.float32), 1.5)
    field = resize(coarse, size_px)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def _slope(size_px: int, angle: float) -> Field:
    """Distance along `angle` from the centre, in chip widths."""
    axis = np.linspace(-0.5, 0.5, size_px, dtype=np.float32)
    return np.asarray(np.cos(angle) * axis + np.sin(angle) * axis[:, None], np.float32)


def _disturbance_db(size_px: int, rng: np.random.Generator, strength: float) -> Field:
    """A leftover incidence ramp, wind patches, and sub-swath seams, which run along an image axis."""
    db = _slope(size_px, rng.uniform(0, 2 * np.pi)) * rng.uniform(0, 0.8)
    if rng.random() < 0.35:
        db = db + _smooth_field(size_px, int(rng.integers(2, 7)), rng) * rng.uniform(0.1, 0.6)
    across = _slope(size_px, int(rng.integers(4)) * np.pi / 2) - rng.uniform(-0.45, 0.45)
    if rng.random() < 0.3:
        db = db + (across > 0) * rng.uniform(0.1, 0.9)
    if rng.random() < 0.15:
        db = db + (abs(across) * size_px < rng.uniform(0.5, 2)) * rng.uniform(-2.5, 1)
    return np.asarray(db * strength, np.float32)


def _speckled(power: Field, rng: np.random.Generator) -> Field:
    """Speckle acts on sea and thermal noise alike; denoising then takes away only the noise's mean."""
    noise = 10 ** (rng.uniform(-20, -3) / 10)
    looks = _log_uniform(rng, *LOOKS)
    speckle = rng.gamma(looks, 1 / looks, power.shape)
    # Resampling and the radar's own resolution make neighbouring pixels alike.
    blurred = gaussian_filter(speckle - 1, rng.uniform(0, 0.7))
    speckle = 1 + blurred * (speckle.std() / blurred.std()) ** 0.5
    removed = noise * (rng.random() < 0.7)
    return np.asarray(np.maximum((power + noise) * speckle - removed, noise / 10), np.float32)


def _evidence(chip: Chip) -> Field:
    """Where the chip departs from its own sea, summing to 1."""
    departure = gaussian_filter(prepare(chip, len(chip.valid)), 1.5) ** 4
    return np.asarray(departure / max(departure.sum(), 1e-12), np.float32)


def _off_centre(
    amplitude: Field, valid: NDArray[np.bool_], evidence: Field | None, rng: np.random.Generator
) -> tuple[Field, NDArray[np.bool_], Field | None]:
    """What a neighbouring tile sees: part of the chip, and even sea beyond it."""
    size_px = len(valid)
    edge = 1 - abs(np.linspace(-1, 1, size_px, dtype=np.float32))
    fade = np.minimum(edge / rng.uniform(0.03, 0.3), 1)
    for _ in range(6):
        offset = np.rint(rng.uniform(-0.5, 0.5, 2) * size_px)
        seen = None if evidence is None else shift(evidence, offset, order=0)
        if seen is None or seen.sum() > EVIDENCE_SEEN:
            moved = shift(amplitude ** np.outer(fade, fade), offset, order=0, cval=1)
            return (
                moved,
                shift(valid, offset, order=0, cval=True),
                None if seen is None else seen / seen.sum(),
            )
    return amplitude, valid, evidence


def _spare(evidence: Field | None, valid: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.bool_]:
    """The sea left by a coast or a scene's edge. A mask that hid the slick would teach that sea is oil."""
    size_px = len(valid)
    for _ in range(6):
        along_axis = rng.random() < 0.5
        inland = _slope(
            size_px, int(rng.integers(4)) * np.pi / 2 if along_axis else rng.uniform(0, 2 * np.pi)
        )
        if not along_axis:
            inland = inland + _smooth_field(size_px, int(rng.integers(2, 10)), rng) * rng.uniform(0, 0.25)
        sea = inland < np.quantile(inland, 1 - rng.uniform(*MASKED_SHARE))
        if (sea & valid).mean() > 0.25 and (evidence is None or evidence[sea].sum() > EVIDENCE_KEPT):
            return np.asarray(sea)
    return valid
