"""Simulated seas without oil, for what real chips are too small to show: calms, fronts and seams.

Each function gives a change in dB.
"""

import numpy as np
from numpy.random import Generator
from PIL import Image

from seaglint.simulate.fields import Field, as_field, bump, frame, noise, step


def fractal(rng: Generator, size_px: int, cells: int, falloff: float) -> Field:
    octaves = [noise(rng, size_px, cells * 2**n) * falloff**n for n in range(6) if cells * 2**n < size_px]
    return as_field(np.sum(octaves, 0) * np.sqrt(1 - falloff**2))


def gusts(rng: Generator, size_px: int) -> Field:
    return as_field(
        rng.uniform(0.2, 2) * fractal(rng, size_px, int(rng.integers(1, 6)), rng.uniform(0.3, 0.7))
    )


def calms(rng: Generator, size_px: int) -> Field:
    """Backscatter falls away as the wind drops, so a calm has a soft edge within uneven sea."""
    wind = fractal(rng, size_px, int(rng.integers(1, 4)), rng.uniform(0.4, 0.65)) + rng.uniform(0, 1.5)
    return as_field(rng.uniform(0.7, 2) * wind + rng.uniform(2, 9) * (step(wind, rng.uniform(0.4, 1)) - 1))


def front(rng: Generator, size_px: int) -> Field:
    across = frame(rng, size_px, 0.3)[0] + rng.uniform(0, 0.12) * fractal(rng, size_px, 2, 0.45)
    side = step(across, rng.uniform(0.004, 0.04)) * bump(across, rng.uniform(0.4, 3))
    return as_field(
        rng.choice([-1, 1]) * rng.uniform(1, 6) * side + rng.uniform(-0.5, 2) * bump(across, 0.015)
    )


def seams(rng: Generator, size_px: int) -> Field:
    """Straight steps and cusps between sub-swaths, as a noise table that is a little off leaves them."""
    upright = rng.random() < 0.6
    across = np.tile(np.linspace(-0.5, 0.5, size_px), (size_px, 1)) if upright else frame(rng, size_px)[0]
    change = np.zeros((size_px, size_px))
    for position in rng.uniform(-0.45, 0.45, rng.integers(1, 4)):
        cusp = np.exp(-np.abs(across - position) / rng.uniform(0.04, 0.5))
        change += np.where(across > position, rng.normal(0, 1.2), rng.normal(0, 1.2)) * cusp
        if upright and rng.random() < 0.3:
            change -= rng.uniform(0, 1.5) * bump(as_field(across - position), rng.uniform(0.5, 2) / size_px)
    return as_field(change)


def streaks(rng: Generator, size_px: int) -> Field:
    """Wind rows, swell, or lines of the sensor's own."""
    across = round(2 * size_px / rng.uniform(1.5, 10))
    rows = Image.fromarray(rng.standard_normal((across, max(3, across // rng.integers(3, 14))), np.float32))
    rows = rows.resize((2 * size_px, 2 * size_px), Image.Resampling.BICUBIC)
    turned = np.asarray(rows.rotate(rng.uniform(0, 180), Image.Resampling.BILINEAR))
    return as_field(turned[size_px // 2 :, size_px // 2 :][:size_px, :size_px] * rng.uniform(0.2, 1.2))


def films(rng: Generator, size_px: int) -> Field:
    """Many faint strands along the streamlines of a current."""
    stream = fractal(rng, size_px, int(rng.integers(1, 5)), rng.uniform(0.25, 0.42))
    stream += rng.uniform(0, 5) * frame(rng, size_px)[0]
    levels = np.linspace(stream.min(), stream.max(), int(rng.integers(40, 160)))
    strands = np.interp(stream, levels, np.maximum(rng.standard_normal(len(levels)) - 0.2, 0).clip(0, 1.5))
    patches = step(noise(rng, size_px, int(rng.integers(4, 16))) + rng.uniform(0, 1), 0.8)
    return as_field(-rng.uniform(1, 4.5) * strands * patches)


def internal_waves(rng: Generator, size_px: int) -> Field:
    across, along = frame(rng, size_px, 0.3)
    across = across - rng.uniform(0, 1) * along**2 + 0.01 * noise(rng, size_px, 4)
    phase = across * (1 + 0.5 * across) * 2 * np.pi * size_px / rng.uniform(5, 25)
    packet = step(across, 0.02) * bump(across, rng.uniform(0.15, 0.7))
    return as_field(rng.uniform(0.7, 3) * packet * (np.sin(phase) + 0.4 * np.sin(2 * phase)))


def rain(rng: Generator, size_px: int) -> Field:
    """Bright cells, each beside the dark patch of its downdraught."""
    cells = np.maximum(fractal(rng, size_px, int(rng.integers(3, 9)), 0.55) - rng.uniform(0.8, 1.6), 0)
    shadows = np.roll(cells, tuple(rng.integers(-8, 9, 2)), (0, 1))
    return as_field(rng.uniform(3, 9) * cells - rng.uniform(0, 4) * shadows)


SHARES = {
    gusts: 0.6,
    calms: 0.14,
    front: 0.16,
    seams: 0.27,
    streaks: 0.25,
    films: 0.2,
    internal_waves: 0.07,
    rain: 0.1,
}


def simulated_sea(rng: Generator, size_px: int) -> Field:
    """Amplitude about 1, without speckle."""
    change = sum((draw(rng, size_px) for draw, share in SHARES.items() if rng.random() < share), 0.0)
    return as_field(10 ** (np.broadcast_to(change, (size_px, size_px)) / 20))
