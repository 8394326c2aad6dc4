"""Simulated images of what is not open sea, for outlier exposure (Hendrycks et al. 2019). Each is in dB."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from seaglint.simulate.fields import Field, as_field, bump, frame, from_db, log_uniform, noise, step, texture


def not_sea(number: int, rng: Generator, size_px: int) -> tuple[Field, bool]:
    """The image of that number in a fixed rotation of kinds, and whether it is a radar's."""
    kinds = (pack_ice, dead_leaves, structures, pack_ice, dead_leaves, terrain, pack_ice, dead_leaves)
    kind = kinds[number % len(kinds)]
    return kind(rng, size_px), kind is not dead_leaves


def pack_ice(rng: Generator, size_px: int) -> Field:
    """Floes of all sizes in brighter rubble, crossed by ridges and by leads of open water or new ice."""
    canvas = Image.new("F", (size_px, size_px), rng.uniform(0.3, 1.5))
    draw, rim = ImageDraw.Draw(canvas), rng.uniform(0.5, 2)
    smallest = log_uniform(rng, 0.008, 0.03)
    for outline in _shapes(rng, size_px, int(min(700, rng.uniform(0.06, 0.25) / smallest**2)), smallest, 7):
        draw.polygon(outline, rng.normal(-0.4, 0.7), rim if rng.random() < 0.5 else None)
    for _ in range(rng.integers(0, 14)):
        draw.line(_crack(rng, size_px, 0.4), rng.uniform(1.5, 3.5), int(rng.integers(1, 3)))
    ice = as_field(np.asarray(canvas)) + rng.uniform(0.3, 0.8) * texture(rng, size_px, (12, 50), 1)
    ice *= rng.uniform(0.7, 1.6) / ice.std()
    for _ in range(rng.integers(0, 4)):
        u, v = frame(rng, size_px, 0.4)
        half_width = log_uniform(rng, 0.005, 0.06) * (1 - (u / rng.uniform(0.15, 0.9)) ** 2)
        off = np.abs(v + 0.02 * noise(rng, size_px, 4) + 0.006 * noise(rng, size_px, 18))
        lead = step(half_width - off, 0.004)
        ice += lead * ((-rng.uniform(2, 6) if rng.random() < 0.75 else rng.uniform(2, 4)) - 0.7 * ice)
    ice, loose = gaussian_filter(ice, rng.uniform(0.5, 1.6) * size_px / 224), rng.random()
    return as_field(loose**0.5 * ice + (1 - loose) ** 0.5 * _deformed_ice(rng, size_px))


def _deformed_ice(rng: Generator, size_px: int) -> Field:
    """Floes that have frozen together: a mottled sheet, with winding ridges and cracks."""

    def lines() -> Field:
        course = texture(rng, size_px, (log_uniform(rng, 2, 8), 30), 1.8, rng.uniform(1, 2.5))
        present = step(noise(rng, size_px, int(rng.integers(3, 10))) - rng.random(), 0.3)
        return bump(course, rng.uniform(0.08, 0.25)) * present

    cycles = (log_uniform(rng, 5, 20), log_uniform(rng, 25, 60))
    sheet = texture(rng, size_px, cycles, rng.uniform(0.6, 1.4), rng.uniform(1, 1.6))
    sheet += lines() * rng.uniform(0, 2.5) - lines() * rng.uniform(0, 3.5)
    return sheet * rng.uniform(0.7, 1.5)


def terrain(rng: Generator, size_px: int) -> Field:
    """Hills, bright on the slopes that face the radar."""
    height = np.abs(texture(rng, size_px, (log_uniform(rng, 2, 8), 60), 2))
    slope = np.gradient(height, axis=int(rng.integers(2))) * float(rng.choice([-1, 1]))
    return as_field(slope / slope.std() * rng.uniform(2, 4) + texture(rng, size_px, (4, 80), 1))


def structures(rng: Generator, size_px: int) -> Field:
    """Something that stands on rough ground: a cluster of bright echoes, and its radar shadow."""
    u, v = frame(rng, size_px, 0.08)
    length, width = rng.uniform(0.1, 0.28), rng.uniform(0.05, 0.13)
    turn = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    body = step(1 - np.hypot((u * cos + v * sin) / length, (v * cos - u * sin) / width), 0.15)
    cast = rng.uniform(0.12, 0.3)
    shadow = step(1 - np.hypot(u / cast - 0.9, v / rng.uniform(width, length + 0.05)), 0.15) * (1 - body)
    grain = int(rng.integers(35, 90))
    ground = from_db(rng.uniform(1.5, 5) * noise(rng, size_px, grain) - rng.uniform(3, 14) * shadow)
    # The side that faces the radar is the brighter.
    lit = body * np.exp(-rng.uniform(0, 10) * u)
    echoes = _echoes(rng, lit, int(log_uniform(rng, 12, 120)), rng.uniform(0.4, 0.8) / grain)
    return as_field(10 * np.log10(ground + echoes * log_uniform(rng, 10, 200)))


def _echoes(rng: Generator, density: Field, count: int, width: float) -> Field:
    """The power of point scatterers. A typical one peaks at 1, and a few at many times that."""
    power, sigma = np.zeros(density.size, np.float32), width * len(density)
    places = rng.choice(density.size, count, p=density.ravel().astype(float) / density.sum(dtype=float))
    power[places] = rng.lognormal(0, rng.uniform(0.5, 1.5), count)
    return as_field(gaussian_filter(power.reshape(density.shape), sigma) * (2 * np.pi * sigma**2))


def dead_leaves(rng: Generator, size_px: int) -> Field:
    """Shapes that hide each other, with the statistics of photographs and farmland (Lee et al. 2001)."""
    canvas = Image.new("F", (size_px, size_px))
    draw, smallest = ImageDraw.Draw(canvas), log_uniform(rng, 0.015, 0.2)
    edge = rng.normal(-4, 3) if rng.random() < 0.4 else None
    count = int(min(500, log_uniform(rng, 0.05, 0.5) / smallest**2)) + 1
    for outline in _shapes(rng, size_px, count, smallest, int(rng.choice([3, 4, 4, 6, 24, 24]))):
        draw.polygon(outline, rng.normal(0, 4), edge)
    for _ in range(int(log_uniform(rng, 1, 300)) * (rng.random() < 0.5)):
        draw.line(
            _crack(rng, size_px, log_uniform(rng, 0.05, 0.8)), rng.normal(0, 6), int(rng.integers(1, 4))
        )
    shading = texture(rng, size_px, (2, 60), rng.uniform(1, 2.5)) * rng.uniform(0.2, 2)
    return as_field(gaussian_filter(np.asarray(canvas), log_uniform(rng, 0.3, 2.5)) + shading)


def _shapes(rng: Generator, size_px: int, count: int, smallest: float, corners: int) -> list[list[float]]:
    """Outlines whose radii follow a power law, from the share `smallest` of the side."""
    radii = np.minimum(smallest / np.sqrt(rng.uniform(0.004, 1, (count, 1))), 0.45)
    angles = (
        2 * np.pi * (np.arange(corners) + rng.uniform(0, 0.5, (count, corners)) * (4 < corners < 9)) / corners
    )
    points = radii * (np.cos(angles + 0.8) + 1j * np.sin(angles + 0.8) * rng.uniform(0.4, 1, (count, 1)))
    turns = rng.uniform(0, 2 * np.pi) + rng.normal(0, log_uniform(rng, 0.05, 10), (count, 1))
    points = points * np.exp(1j * turns) + rng.random((count, 1)) + 1j * rng.random((count, 1))
    return list((points * size_px).view(np.float64).tolist())


def _crack(rng: Generator, size_px: int, length: float) -> list[float]:
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, rng.uniform(0, 0.5), 6).cumsum()
    points = rng.random() + 1j * rng.random() + (np.exp(1j * headings) * length / 6).cumsum()
    return list((points * size_px).view(np.float64).tolist())
