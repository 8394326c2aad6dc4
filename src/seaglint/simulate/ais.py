"""Simulated AIS for a simulated scene: a vessel along each slick, and others that merely pass."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.random import Generator

from seaglint.results import Cell
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import Planted
from seaglint.tables.write import save_table

FIRST_MMSI = 100_000_001
"""No country's ships have such numbers."""
PASSING, SPEED_MS, DRIFT_MS, EVERY_S, HOURS_BEFORE, HOURS_AFTER = 6, 6.0, 0.15, 120, 13, 1


def write_ais(path: Path, scenes: Iterable[tuple[Swath, Sequence[Planted]]], seed: int = 0) -> None:
    """In MarineCadastre's columns. The vessel along a slick is called SIMULATED SOURCE."""
    rng, rows = np.random.default_rng(seed), []
    tracks = ((swath, *track) for swath, planted in scenes for track in _tracks(swath, planted, rng))
    for number, (swath, name, times_s, places) in enumerate(tracks):
        for time_s, place in zip(times_s.tolist(), places / swath.spacing_m, strict=True):
            lon, lat = swath.lonlat(place.real, place.imag)
            time = datetime.combine(swath.day, swath.time) + timedelta(seconds=time_s)
            row: dict[str, Cell] = {
                "mmsi": FIRST_MMSI + number,
                "base_date_time": f"{time:%Y-%m-%d %H:%M:%S}",
            }
            rows.append(
                row
                | {"longitude": f"{lon:.5f}", "latitude": f"{lat:.5f}", "vessel_name": f"{name} {number + 1}"}
            )
    save_table(path, list(rows[0]), sorted(rows, key=lambda row: str(row["base_date_time"])))


def _tracks(
    swath: Swath, planted: Sequence[Planted], rng: Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Places are metres down the image, plus i times metres across."""
    times_s = np.arange(-HOURS_BEFORE * 3600, HOURS_AFTER * 3600, EVERY_S)

    def turned() -> complex:
        return complex(np.exp(2j * np.pi * rng.random()))

    for trail in (np.array(one.trail) * swath.spacing_m for one in planted if one.trail):
        # The vessel passed the slick's head this long ago, and went straight on.
        passed_s = np.append(0, np.abs(np.diff(trail)).cumsum()) / SPEED_MS
        passed_s -= passed_s[-1] + rng.uniform(300, 900)
        released = trail + passed_s * DRIFT_MS * turned()
        beyond_s = times_s - np.clip(times_s, passed_s[0], passed_s[-1])
        course = np.exp(1j * np.angle(trail[-1] - trail[0]))
        yield (
            "SIMULATED SOURCE",
            times_s,
            np.interp(times_s, passed_s, released) + beyond_s * SPEED_MS * course,
        )
    for _ in range(PASSING):
        place = (rng.uniform(0, swath.lines) + 1j * rng.uniform(0, swath.pixels)) * swath.spacing_m
        yield "SIMULATED PASSER", times_s, place + (times_s + rng.uniform(0, 8 * 3600)) * SPEED_MS * turned()
