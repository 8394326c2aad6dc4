"""Simulated seas, for what real chips lack: wide views, borders, seams and a known wind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import resize
from seaglint.detection.slicks.image import CHIP_M, SeaImage
from seaglint.simulate.canvas import Canvas, Mask, Signature, Visibility
from seaglint.simulate.fields import as_field, from_db, log_uniform, step
from seaglint.simulate.not_sea import pack_ice
from seaglint.simulate.patch import Patch
from seaglint.simulate.phenomena import PHENOMENA
from seaglint.simulate.planting import plant
from seaglint.simulate.sea import seams, synthetic_sea_db
from seaglint.simulate.slicks import simulate_slick

SIDE_PX = 256
LOOKALIKES = {
    "low_wind": 0.3,
    "biological_slicks": 0.2,
    "eddies": 0.05,
    "front": 0.15,
    "internal_waves": 0.1,
    "rain": 0.15,
}
"""The share of synthetic seas that show each."""
ICY = 0.1
"""The share of synthetic seas that are partly covered by pack ice, whose leads are dark and are not oil."""


@dataclass(frozen=True)
class Sea:
    image: SeaImage
    oil: Mask
    wind_ms: float | None
    wind_from_file: bool


def simulated_sea(rng: Generator, hosts: Sequence[Chip]) -> Sea:
    """`hosts` are real chips without oil. A quarter of the seas are one of them, with a planted slick."""
    on_host = rng.random() < 0.25
    canvas = Canvas(rng, SIDE_PX, 1 if on_host else log_uniform(rng, 1, 4.3))
    kinds = [kind for kind, share in LOOKALIKES.items() if rng.random() < share and not on_host]
    signatures = [PHENOMENA[kind](canvas) for kind in kinds]
    sea_db = (
        Patch.of(hosts[rng.integers(len(hosts))], SIDE_PX, rng).db if on_host else synthetic_sea_db(canvas)
    )
    if "low_wind" in kinds:
        # The sensor's noise, or a picture's black, cuts a calm off at a floor, which sharpens its edge.
        calm = signatures[0]
        signatures[0] = replace(
            calm, db=np.maximum(calm.db, calm.db.min() * np.float32(rng.uniform(0.25, 1)))
        )
    oil, (ice_rng,) = np.zeros((SIDE_PX, SIDE_PX), bool), rng.spawn(1)
    if not on_host and ice_rng.random() < ICY:
        sea_db = _with_ice(sea_db, Canvas(ice_rng, SIDE_PX, canvas.span))
    elif on_host or rng.random() < (0.15 if "low_wind" in kinds else 0.45):
        others_db = ndimage.gaussian_filter(sea_db + sum(one.db for one in signatures), 1)
        # Oil that is no darker than what lies around it cannot be told from it.
        slick = _slick(canvas, least_db=1.2 * (np.median(others_db) - np.quantile(others_db, 0.003)))
        oil, signatures = slick.masks["oil"], [*signatures, slick]
    valid = _valid(canvas, oil)
    sea = plant(sea_db, valid, signatures)
    sea = replace(sea, db=as_field(sea.db + _artefacts_db(canvas, valid, oil)))
    looks = max(sea.fewest_looks, log_uniform(rng, 6, 400))
    chip = Chip(as_field(np.sqrt(from_db(sea.db) * rng.gamma(looks, 1 / looks, oil.shape))), valid)
    chip = sea.observed(rng) if rng.random() < 0.35 else chip
    side_px = len(chip.valid)
    pixel_m = canvas.span * CHIP_M / side_px
    image = SeaImage(
        chip.amplitude * chip.valid, chip.valid, chip.valid, (pixel_m, pixel_m), CHIP_M / pixel_m, True
    )
    from_file = bool(rng.random() < 0.5)
    wind_ms = _wind_ms(rng, kinds, from_file) if rng.random() < 0.6 and not on_host else None
    return Sea(image, resize(as_field(oil), side_px) > 0.3, wind_ms, from_file)


def _with_ice(sea_db: np.ndarray, canvas: Canvas) -> np.ndarray:
    """The sea with an ice edge through it, or with one patch of ice."""
    rng, points = canvas.rng, canvas.positions() / canvas.span
    inward = (points * canvas.direction()).real if rng.random() < 0.6 else -np.abs(points)
    inward = inward + rng.choice([0, 0.03, 0.08]) * canvas.noise(4 / canvas.span)
    cover = step(as_field(inward - np.quantile(inward, rng.uniform(0.25, 0.8))), 0.004)
    ice_db = np.median(sea_db) + rng.uniform(-3, 3) + rng.uniform(1, 2) * pack_ice(rng, SIDE_PX)
    return as_field(sea_db + cover * (ice_db - sea_db))


def _slick(canvas: Canvas, least_db: float) -> Signature:
    rng, form = canvas.rng, canvas.rng.random()
    drawn = simulate_slick(rng, SIDE_PX, "spill" if form < 0.2 else None, off_centre=0.35)
    thickness, mask = drawn.thickness, drawn.mask
    if form > 0.78:
        # A fresh spill has a smooth outline, and a fresh trail is straight.
        turn = 1j ** rng.integers(2) if rng.random() < 0.3 else canvas.direction()
        points = (canvas.positions() - canvas.place(0.15) / 2) / canvas.span * turn
        length = rng.uniform(0.08, 0.36)
        width, power = max(length / log_uniform(rng, 1, 30), 0.005), rng.choice([2, 2, 12])
        radius = ((np.abs(points.real) / length) ** power + (np.abs(points.imag) / width) ** power) ** (
            1 / power
        )
        wavy = rng.choice([0, 0.12]) * canvas.noise(4 / canvas.span)
        thickness = step(as_field(1 - radius + wavy), rng.uniform(0.2, 0.8) / SIDE_PX / width)
        mask = thickness > 0.5
    depth_db = float(np.clip(max(drawn.depth_db, least_db), 2.5, 14))
    db = 10 * np.log10(1 - np.minimum(thickness, 1) * (1 - 10 ** (-depth_db / 10)))
    return Signature(as_field(db), {"oil": mask}, Visibility(4.5, 0.25))


def _valid(canvas: Canvas, oil: Mask) -> Mask:
    """What a coast or a scene's border leaves. Some run along the slick, and some coasts enclose a bay."""
    rng, points = canvas.rng, canvas.positions() / canvas.span
    if rng.random() > 0.35:
        return np.ones_like(oil)
    ragged = canvas.texture((2 / canvas.span, 40), 2) * rng.choice([0, 0, 0.005, 0.04])
    if oil.any() and rng.random() < 0.6:
        middle = points[oil].mean()
        axis = np.exp(0.5j * np.angle(np.sum((points[oil] - middle) ** 2)))
        return np.asarray(((points - middle) / axis).imag * -np.sign((middle / axis).imag or 1) + ragged > 0)
    inland = (points * (1j ** rng.integers(4) if rng.random() < 0.4 else canvas.direction())).real + ragged
    if rng.random() < 0.3:
        inland = np.abs(points) + 0.08 * canvas.noise(3 / canvas.span) + ragged
    return np.asarray(inland < np.quantile(inland, rng.uniform(0.4, 0.95)))


def _artefacts_db(canvas: Canvas, valid: Mask, oil: Mask) -> np.ndarray:
    """Steps between sub-swaths, dark lines where two images were joined, and the dark rim of a border."""
    rng, db = canvas.rng, seams(canvas) * (canvas.rng.random() < 0.2)
    if rng.random() < 0.12:
        turn = 1j ** rng.integers(2) if rng.random() < 0.4 else canvas.direction()
        across_px = (canvas.positions() * turn).real / canvas.pixel + rng.uniform(-90, 90)
        db -= rng.uniform(1.5, 7) * np.clip(rng.uniform(0.9, 2.2) - np.abs(across_px), 0, 1)
    if rng.random() < (0.06 if valid.all() else 0.5) and not oil.any():
        inside_px = ndimage.distance_transform_edt(np.pad(valid, 1, constant_values=not valid.all()))[
            1:-1, 1:-1
        ]
        rim_px = rng.uniform(1, 5) * (1 + rng.choice([0, 0.3]) * canvas.noise(5))
        db -= rng.uniform(2, 15) * np.clip((rim_px + 1 - inside_px) / rng.uniform(1, 3), 0, 1)
    return db


def _wind_ms(rng: Generator, kinds: Sequence[str], from_file: bool) -> float:
    """Calms and films need light wind. The radar reads it beside a calm, where it is stronger than within."""
    if "low_wind" in kinds:
        return max(rng.normal(2.8, 1.1), 0.3) if from_file else rng.uniform(1.5, 7)
    if {"biological_slicks", "eddies"} & {*kinds}:
        return max(rng.normal(4, 1.4), 1)
    return rng.uniform(2.5, 13)
