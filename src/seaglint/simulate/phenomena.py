"""Sketches of what changes the sea's radar brightness. Each returns the change in dB, 0 on untouched sea.

They have the look of the real thing, and none of its physics.
"""

import numpy as np
from numpy.random import Generator

from seaglint.simulate.fields import Field, as_field, bump, frame, noise, rough, step


def biological_slicks(rng: Generator, size_px: int) -> Field:
    """Many thin dark filaments, drawn out side by side by the current."""
    u, _ = frame(rng, size_px)
    flow = u + 0.06 * noise(rng, size_px, 3) + 0.012 * noise(rng, size_px, 9)
    lanes = np.sin(flow * rng.uniform(18, 30)) + 0.7 * np.sin(flow * rng.uniform(35, 60) + rng.uniform(0, 6))
    filaments = bump(lanes, rng.uniform(0.3, 0.5)) * step(noise(rng, size_px, 7) + 0.7, 0.6)
    return -rng.uniform(4, 7) * filaments


def internal_waves(rng: Generator, size_px: int) -> Field:
    """A packet of curved bright and dark bands, closer and fainter behind the leading one."""
    u, v = frame(rng, size_px)
    behind = u - rng.uniform(0.2, 0.9) * v * v + 0.28 + 0.006 * noise(rng, size_px, 4)
    phase = behind * (1 + 0.6 * behind) * (2 * np.pi / rng.uniform(0.08, 0.14))
    packet = step(behind, 0.015) * bump(behind, rng.uniform(0.45, 0.7)) * bump(v, rng.uniform(0.5, 0.9))
    return as_field(rng.uniform(2.2, 3.6) * packet * (np.sin(phase) + 0.35 * np.sin(2 * phase)))


def eddies(rng: Generator, size_px: int) -> Field:
    """Dark films wound into a spiral."""
    u, v = frame(rng, size_px, 0.1)
    u = u * rng.uniform(0.8, 1.2) + 0.008 * noise(rng, size_px, 6)
    radius, turn = np.hypot(u, v), float(rng.choice([-1, 1]))
    phase = int(rng.integers(1, 3)) * np.arctan2(v, u) * turn + rng.uniform(28, 40) * radius**0.7
    arms = bump(np.sin(phase / 2), rng.uniform(0.35, 0.55)) * step(noise(rng, size_px, 8) + 1.4, 0.7)
    return -rng.uniform(4.5, 7) * arms * step(rng.uniform(0.3, 0.42) - radius, 0.06)


def fronts(rng: Generator, size_px: int) -> Field:
    """A winding edge between rougher and calmer water, with a bright line where they meet."""
    u, _ = frame(rng, size_px)
    across = u + 0.04 * rough(rng, size_px, 3)
    edge = rng.uniform(2.5, 5) * (step(across, rng.uniform(0.004, 0.015)) - 0.5)
    return as_field(edge + rng.uniform(0.5, 3) * bump(across, 0.012))


def wind_farms(rng: Generator, size_px: int) -> Field:
    """Rows of bright points, with a faint wake downwind."""
    u, v = frame(rng, size_px, 0.08)
    pitch_u, pitch_v = rng.uniform(0.06, 0.1), rng.uniform(0.07, 0.12)
    row = np.round(v / pitch_v)
    along = u + row * pitch_u * rng.uniform(-0.3, 0.3)
    column = np.round(along / pitch_u)
    farm = (np.abs(column) <= int(rng.integers(2, 5))) & (np.abs(row) <= int(rng.integers(2, 4)))
    turbines = bump(np.hypot(along - column * pitch_u, v - row * pitch_v), max(0.008, 0.9 / size_px))
    wake = step(u, 0.15) * bump(v, 0.3)
    return rng.uniform(12, 17) * turbines * farm - rng.uniform(0, 1) * wake


def oil(rng: Generator, size_px: int) -> Field:
    """One very dark patch with sharp edges: a ship's long trail, or a weathered spill."""
    u, v = frame(rng, size_px)
    length, width = rng.uniform(0.25, 0.45), rng.uniform(0.025, 0.1)
    across = (v + rng.uniform(-0.8, 0.8) * u * u + 0.02 * noise(rng, size_px, 4)) / width
    outline = np.hypot(u / length, across * (1 + 0.35 * np.tanh(u / length))) + 0.18 * rough(rng, size_px, 7)
    return -rng.uniform(7, 12) * step(1 - outline, 0.08)


def rain(rng: Generator, size_px: int) -> Field:
    """Cells with a mottled bright core, a dark patch beside it and a ring of gusts."""
    change = np.zeros((size_px, size_px), np.float32)
    ragged, mottle = rough(rng, size_px, 8), noise(rng, size_px, 36)
    for cell in range(rng.integers(1, 4)):
        u, v = frame(rng, size_px, 0.3 if cell else 0.12)
        size = rng.uniform(0.07, 0.13) if cell else rng.uniform(0.11, 0.17)
        radius = np.hypot(u, v) + 0.14 * size * ragged
        change += rng.uniform(4, 6.5) * bump(radius, size * 0.8) * (1 + 0.3 * mottle)
        change -= rng.uniform(2.5, 4.5) * bump(np.hypot(u - size, v) + 0.2 * size * ragged, size * 0.7)
        change += rng.uniform(0.6, 1.5) * bump(radius - 2 * size, 0.03)
    return np.minimum(change, 9)


def plain_sea(rng: Generator, size_px: int) -> Field:
    return np.zeros((size_px, size_px), np.float32)


def sea_ice(rng: Generator, size_px: int) -> Field:
    """Angular floes, each with its own brightness, parted by dark leads."""
    u, v = frame(rng, size_px)
    u, v = u + 0.006 * noise(rng, size_px, 16), v + 0.006 * noise(rng, size_px, 16)
    nearest = second = np.full_like(u, np.inf)
    floes = np.zeros_like(u)
    for _ in range(rng.integers(18, 36)):
        distance = np.square(u - rng.uniform(-0.6, 0.6)) + np.square(v - rng.uniform(-0.6, 0.6))
        floes[distance < nearest] = rng.normal(2, 2.2)
        nearest, second = np.minimum(nearest, distance), np.minimum(second, np.maximum(nearest, distance))
    leads = bump(np.sqrt(second) - np.sqrt(nearest), rng.uniform(0.008, 0.02))
    return floes + 0.6 * noise(rng, size_px, 40) - 9 * leads


def island(rng: Generator, size_px: int) -> Field:
    """Bright hilly land inside a calm lagoon and a line of surf."""
    u, v = frame(rng, size_px)
    shore = np.hypot(u * rng.uniform(0.6, 1), v) + 0.04 * rough(rng, size_px, 5) - rng.uniform(0.16, 0.27)
    land, lagoon = step(-shore, 0.004), step(0.06 - shore, 0.006)
    relief = rng.uniform(5, 8) + 2.8 * rough(rng, size_px, 22)
    return land * relief - 5 * (lagoon - land) + 5 * bump(shore - 0.06, 0.008)


def radio_interference(rng: Generator, size_px: int) -> Field:
    """Bright broken stripes along the image's rows, from another radar."""
    rows = np.linspace(-0.5, 0.5, size_px, dtype=np.float32)[:, None]
    band = bump(rows + rng.uniform(-0.2, 0.2), rng.uniform(0.2, 0.45))
    pulses = step(np.sin(rows * rng.uniform(90, 190)) - 0.2, 0.2)
    dashes = step(np.sin(rows.T * rng.uniform(30, 70) + rows * rng.uniform(20, 90)) + 0.4, 0.3)
    return rng.uniform(7, 11) * band * pulses * dashes


def convection_cells(rng: Generator, size_px: int) -> Field:
    """The mottle of cold air over warm water, from edge to edge."""
    cells = np.abs(noise(rng, size_px, int(rng.integers(14, 22))))
    return as_field(rng.uniform(2.5, 3.5) * (np.minimum(cells, 2) - 0.8))
