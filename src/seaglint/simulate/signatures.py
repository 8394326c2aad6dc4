"""Phenomena of widely varied shape, scale and strength, to plant on real seas. Each is a change in dB."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from seaglint.chips.prepare import resize
from seaglint.simulate import phenomena
from seaglint.simulate.fields import Field, as_field, bump, frame, log_uniform, noise, step, texture
from seaglint.simulate.slicks import simulate_slick

Signature = Callable[[Generator, int], Field]
SKETCH_SHARE = 0.2
DRAWN_PX = 256
"""Slicks are drawn at least this large, so that the thinnest are under a pixel of a smaller image."""


def oil(rng: Generator, size_px: int) -> Field:
    """A trail, a patch or a wide spill. Half are centred, as a dark feature is when it is classified."""
    slick = simulate_slick(rng, max(size_px, DRAWN_PX), off_centre=0.35 if rng.random() < 0.5 else 0.03)
    return as_field(10 * np.log10(resize(slick.damping, size_px)))


def low_wind(rng: Generator, size_px: int) -> Field:
    """Oil's commonest look-alike: wide calms, whose edges fade and fray. Half have one in the middle."""
    wind = texture(rng, size_px, (rng.uniform(0.8, 2.5), 40), rng.uniform(2, 2.8), log_uniform(rng, 1, 2.5))
    if rng.random() < 0.5:
        u, v = frame(rng, size_px, 0.1)
        wind = wind * rng.uniform(0.4, 0.9) + 7 * np.hypot(u, v * rng.uniform(1, 2))
    wind = wind + rng.uniform(0, 0.25) * texture(rng, size_px, (8, 50), 1, rng.uniform(1, 6))
    calm = step(np.quantile(wind[::4, ::4], rng.uniform(0.25, 0.75)) - wind, log_uniform(rng, 0.5, 1.6))
    return as_field(-log_uniform(rng, 4, 16) * calm)


def internal_waves(rng: Generator, size_px: int) -> Field:
    """One or two packets of solitons: long curved crests, closer and fainter behind the leading one."""
    change = np.zeros((size_px, size_px), np.float32)
    for _ in range(1 + (rng.random() < 0.25)):
        u, v = frame(rng, size_px, 0.2)
        wavelength = log_uniform(rng, 0.035, 0.18)
        crests = rng.uniform(3, min(14, 1.2 / wavelength))
        bent = u - rng.uniform(-0.3, 1.3) * v * v + rng.uniform(0.002, 0.025) * noise(rng, size_px, 3)
        behind = (bent + 0.06 * wavelength * noise(rng, size_px, 9)) / (crests * wavelength) + 0.5
        phase = 2 * np.pi * crests * behind * (1 + rng.uniform(0.1, 0.6) * behind)
        # Each crest roughens the sea ahead of it and smooths it behind. Wind decides which shows.
        sharp, dark = rng.uniform(0.8, 5), np.clip(rng.uniform(-0.2, 1.2), 0, 1)
        ahead, after = (np.exp(sharp * (np.cos(phase - lag) - 1)) for lag in (0.9, rng.uniform(2, 3.5)))
        packet = step(behind, 0.02) * bump(behind, rng.uniform(0.7, 1.2)) * bump(v, rng.uniform(0.35, 1.5))
        patchy = 1 + rng.uniform(0.05, 0.35) * noise(rng, size_px, 6)
        change += ((1 - dark) * ahead - dark * after) * packet * patchy
    return as_field(change * (log_uniform(rng, 1.8, 7) / np.abs(change).max()))


def eddies(rng: Generator, size_px: int) -> Field:
    """Lines of convergence wound up by a vortex: dark with films in light wind, bright in stronger wind."""
    u, v = frame(rng, size_px, 0.18)
    u = u * rng.uniform(0.7, 1.3) + 0.012 * noise(rng, size_px, 5) + 0.003 * noise(rng, size_px, 20)
    v = v + rng.uniform(0.01, 0.03) * noise(rng, size_px, 4) + 0.004 * noise(rng, size_px, 24)
    reach = rng.uniform(0.22, 0.6)
    radius = np.hypot(u, v) / reach
    turn = np.arctan2(v, u) * float(rng.choice([-1, 1])) + rng.uniform(7, 18) * radius ** rng.uniform(
        0.4, 0.9
    )
    arms = np.zeros_like(u)
    for _ in range(rng.integers(1, 8)):
        offset = np.sin((turn - rng.uniform(0, 2 * np.pi)) / 2)
        arm = bump(offset, log_uniform(rng, 0.06, 0.3)) * step(noise(rng, size_px, 9) + 0.7, 0.7)
        arms = np.maximum(arms, arm * rng.uniform(0.5, 1))
    arms *= step(1 - radius, rng.uniform(0.1, 0.5)) * (1 + 0.2 * noise(rng, size_px, 30))
    core = bump(radius, 0.2) * rng.uniform(0, 1) * (rng.random() < 0.4)
    sign = -1 if rng.random() < 0.85 else 0.6
    return as_field(sign * log_uniform(rng, 2.5, 9) * np.maximum(arms, core))


def wind_farms(rng: Generator, size_px: int) -> Field:
    """Bright points in rows, 0.5 to 1.6 km apart on a 12 km chip, within a rough outline."""
    u, v = frame(rng, size_px, 0.25)
    pitch_u = log_uniform(rng, 0.04, 0.11)
    pitch_v = pitch_u * rng.uniform(1, 1.6)
    row = np.round((v + rng.uniform(-0.3, 0.3) * (rng.random() < 0.3) * u * u) / pitch_v)
    along = u + row * pitch_u * rng.uniform(-0.5, 0.5)
    column = np.round(along / pitch_u)
    # Whatever is drawn for each turbine is looked up by its row and column.
    luck = rng.random((3, 64, 64), np.float32)[:, row.astype(int) % 64, column.astype(int) % 64]
    half_u, half_v = rng.uniform(2.2 * pitch_u, 0.6), rng.uniform(1.6 * pitch_v, 0.6)
    farm = np.hypot(column * pitch_u / half_u, row * pitch_v / half_v) < 1.2
    farm &= (np.abs(row * pitch_v) < half_v) & (luck[0] > rng.uniform(0, 0.15))
    stray = (luck[1] - 0.5) * pitch_u * rng.uniform(0, 0.25)
    distance = np.hypot(along - column * pitch_u + stray, v - row * pitch_v)
    echo = 10 ** ((rng.uniform(6, 20) + rng.uniform(2, 8) * (luck[2] - 0.5)) / 10)
    turbines = echo * farm * bump(distance, max(log_uniform(rng, 0.003, 0.008), 0.7 / size_px))
    wakes = texture(rng, size_px, (10, 25), 1, 10) * rng.uniform(0, 0.3)
    return as_field(10 * np.log10(1 + turbines) + wakes)


_VARIED: dict[str, tuple[Signature, Signature]] = {
    "oil": (oil, phenomena.oil),
    "low_wind": (low_wind, low_wind),
    "internal_waves": (internal_waves, phenomena.internal_waves),
    "eddies": (eddies, phenomena.eddies),
    "wind_farms": (wind_farms, phenomena.wind_farms),
}


def signature(kind: str, rng: Generator, size_px: int) -> Field:
    """Some are the plain sketches of the simulated chips, so as not to rest on one model."""
    varied, sketch = _VARIED[kind]
    return (
        sketch(rng, size_px) * rng.uniform(0.5, 1.1) if rng.random() < SKETCH_SHARE else varied(rng, size_px)
    )
