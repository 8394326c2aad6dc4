"""Coordinates and smooth noise, from which simulated seas are drawn. Lengths are shares of a chip's side."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float32]


def as_field(values: NDArray[np.floating]) -> Field:
    return np.asarray(values, np.float32)


def frame(rng: Generator, size_px: int, off_centre: float = 0.12) -> tuple[Field, Field]:
    """Coordinates turned by a random angle, about an origin near the chip's centre."""
    axis = np.linspace(-0.5, 0.5, size_px, dtype=np.float32)
    x = axis[None, :] + rng.uniform(-off_centre, off_centre)
    y = axis[:, None] + rng.uniform(-off_centre, off_centre)
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + y * sin, y * cos - x * sin


def noise(rng: Generator, size_px: int, cells: int) -> Field:
    """Smooth noise of mean 0 and deviation about 1, with about `cells` bumps and hollows along a side."""
    coarse = Image.fromarray(rng.standard_normal((cells + 4, cells + 4), dtype=np.float32))
    box = (2, 2, cells + 2, cells + 2)
    return as_field(np.asarray(coarse.resize((size_px, size_px), Image.Resampling.BICUBIC, box)) * 1.2)


def rough(rng: Generator, size_px: int, cells: int) -> Field:
    """Noise with detail at three scales, for ragged edges."""
    coarse, middle, fine = (noise(rng, size_px, cells * times) for times in (1, 3, 8))
    return as_field(coarse * 0.85 + (middle * 0.35 + fine * 0.15))


def bump(distance: Field, width: float | Field) -> Field:
    """1 at no distance, falling to 1/e at `width`."""
    # The cap keeps exp out of the denormal numbers, which are many times slower.
    return as_field(np.exp(-np.minimum(np.square(distance / width), 30)))


def step(distance: NDArray[np.floating], width: float) -> Field:
    """0 where `distance` is well below zero, rising over `width` to 1."""
    return as_field(0.5 + 0.5 * np.tanh(distance / width))
