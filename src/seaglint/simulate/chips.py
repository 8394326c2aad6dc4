"""Simulated SAR chips for the demo and the tests: a sea, a phenomenon on it, and speckle."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.results import UNKNOWN
from seaglint.simulate import phenomena
from seaglint.simulate.fields import Field, frame, noise

Sketch = Callable[[Generator, int], Field]
BACKGROUND = "plain_sea"
_KNOWN: dict[str, Sketch] = {
    "biological_slicks": phenomena.biological_slicks,
    "internal_waves": phenomena.internal_waves,
    "eddies": phenomena.eddies,
    "fronts": phenomena.fronts,
    "wind_farms": phenomena.wind_farms,
    "oil": phenomena.oil,
    "rain": phenomena.rain,
    BACKGROUND: phenomena.plain_sea,
}
_UNKNOWN: dict[str, Sketch] = {
    "sea_ice": phenomena.sea_ice,
    "island": phenomena.island,
    "radio_interference": phenomena.radio_interference,
    "convection_cells": phenomena.convection_cells,
}
CLASSES = tuple(_KNOWN)
UNKNOWN_KINDS = tuple(_UNKNOWN)
NOISE_FLOOR = 10 ** (-28 / 10)
PNG_MEDIAN = 80


def modulation(kind: str, rng: Generator, size_px: int = 224) -> Field:
    """The factor by which a phenomenon multiplies the sea's power: 1 where it is absent. No speckle."""
    sketch = (_KNOWN | _UNKNOWN).get(kind)
    if sketch is None:
        raise UsageError(f'Cannot simulate "{kind}". Choose from {", ".join(CLASSES + UNKNOWN_KINDS)}.')
    return _power(sketch(rng, size_px))


def sea(rng: Generator, size_px: int = 224) -> Field:
    """Sigma0 of an empty sea without speckle: a wind level, gusts, streaks, swell and an incidence ramp."""
    along_wind, across_wind = frame(rng, size_px)
    along_swell, _ = frame(rng, size_px)
    wander = noise(rng, size_px, 6)
    streaks = np.sin(across_wind * rng.uniform(35, 70) + 1.5 * wander)
    swell = np.sin(along_swell * rng.uniform(180, 320) + 3 * wander)
    return _power(
        rng.uniform(-18, -8)
        + rng.uniform(-1.5, 1.5) * along_wind
        + rng.uniform(0.05, 0.3) * noise(rng, size_px, 5)
        + rng.uniform(0, 0.3) * streaks
        + rng.uniform(0, 0.45) * swell
    )


def simulate_chip(kind: str, rng: Generator, size_px: int = 224) -> Field:
    """Amplitude of one chip of a class in CLASSES or a kind in UNKNOWN_KINDS."""
    power = modulation(kind, rng, size_px) * sea(rng, size_px) + NOISE_FLOOR
    # From a lightly averaged product to one whose 10 m pixels were averaged to about 50 m.
    looks = 10 ** rng.uniform(1, 2)
    speckle = rng.standard_gamma(looks, power.shape, dtype=np.float32) / looks
    amplitude: Field = np.sqrt(power * speckle)
    return amplitude


def write_chips(
    folder: PathLike,
    per_class: int,
    *,
    unknown: int = 0,
    classes: Sequence[str] = CLASSES,
    size_px: int = 224,
    seed: int = 0,
) -> Path:
    """Write 8-bit PNGs in class folders, and `unknown` chips of the other kinds in turn in `unknown/`.

    A chip depends only on the seed, its kind and its number, so give test data another seed.
    """
    chips = [(name, name, number) for name in classes for number in range(per_class)]
    chips += [(UNKNOWN, UNKNOWN_KINDS[number % len(UNKNOWN_KINDS)], number) for number in range(unknown)]
    for label, kind, number in chips:
        rng = np.random.default_rng([seed, zlib.crc32(kind.encode()), number])
        amplitude = simulate_chip(kind, rng, size_px)
        grey = np.clip(np.rint(amplitude * (PNG_MEDIAN / np.median(amplitude))), 1, 255).astype(np.uint8)
        path = Path(folder, label, f"{kind}_{number:04d}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(grey).save(path, compress_level=1)
    return Path(folder)


def _power(db: Field) -> Field:
    power: Field = np.exp(db * (np.log(10) / 10), dtype=np.float32)
    return power
