"""Simulated oil trails along real AIS tracks, among dense traffic. It shares no code with Seaglint.

Half of the vessels off Virginia Beach give the cases on which the scorer is fitted, and half the test cases.
In each case:

- A ship discharges for 20 minutes to 3 hours, over 4 to 60 km. In a third of the cases it has not stopped.
  The oldest oil is up to 8 hours old.
- The oil drifts with a steady current, a rotary tide, and eddies 5 to 60 km wide. Together they reach a speed
  drawn from 0.1 to 0.5 m/s.
- The trail widens with age, and in half of the cases up to three pieces of it are missing.
- Twenty other vessels pass within 10 km of the discharge in the 10 hours before the scene. Five are turned
  onto a parallel course, up to seven keep their real place in the same lanes, and the rest are moved there.
- Half of all vessels have a gap in their AIS of 10 to 60 minutes. A third of the sources have one during the
  discharge.

Positions are complex numbers, in metres east and north. Times are seconds after the scene.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import shapely

from benchmarks.common import SHARED

HOUR = 3600
TIDE = 2 * np.pi / (12.42 * HOUR)
OTHERS, PARALLEL, IN_LANE, NEAR_M = 20, 5, 7, 10_000


@dataclass(frozen=True)
class Case:
    outline: object
    tracks: list
    """Each vessel's times and positions. The first is the source."""
    vessel: int
    head_age_s: float
    tail_age_s: float


@cache
def real_tracks():
    rows = pd.read_csv(next((SHARED / "ais").glob("virginia_beach*.csv")), parse_dates=["BaseDateTime"])
    rows["t"] = (rows.BaseDateTime - rows.BaseDateTime.min()).dt.total_seconds()
    rows["z"] = (rows.LON + 76) * 111_320 * np.cos(np.radians(36.8)) + 1j * (rows.LAT - 36.8) * 111_000
    by_vessel = rows.drop_duplicates(["MMSI", "t"]).sort_values("t").groupby("MMSI")
    return {
        mmsi: (own.t.to_numpy(), own.z.to_numpy())
        for mmsi, own in by_vessel
        if under_way(own.t, own.z).sum() >= 20
    }


def under_way(times, places):
    steps = np.diff(times)
    return np.append((np.abs(np.diff(places)) > 2 * steps) & (steps < 600), False)


def vessels(split):
    return [mmsi for mmsi in real_tracks() if (zlib.crc32(str(mmsi).encode()) % 2 == 0) == (split == "test")]


def discharge(rng, pool):
    """A vessel, and when it starts and stops."""
    while True:
        times, places = real_tracks()[mmsi := rng.choice(pool)]
        moving = under_way(times, places)
        start = rng.choice(times[moving])
        stop = start + rng.uniform(HOUR / 3, 3 * HOUR)
        during = (times >= start) & (times <= stop)
        whole = stop < times[-1] and np.diff(np.r_[times[during], stop]).max() < 600
        if whole and moving[during].mean() > 0.9 and 4000 < np.abs(np.diff(places[during])).sum() < 60_000:
            return mmsi, start, stop


def current_field(rng):
    def turned(size=None):
        return np.exp(2j * np.pi * rng.random(size))

    steady, clockwise, against = rng.uniform(0, 1) * turned(), *rng.uniform(0, 0.35, 2) * turned(2)
    widths = np.geomspace(5000, 60_000, 12)
    ways, phases, rates = turned(12), rng.uniform(0, 2 * np.pi, 12), rng.normal(0, 1, 12) / (12 * HOUR)
    strengths = rng.uniform(0, 0.2) * (widths / widths[-1]) ** (2 / 3)

    def velocity(places, time):
        waves = np.cos(2 * np.pi * (places[:, None] / ways).real / widths + phases + rates * time)
        tide = clockwise * np.exp(-1j * TIDE * time) + against * np.exp(1j * TIDE * time)
        return steady + tide + waves @ (1j * ways * strengths)

    return velocity


def drifted(rng, released_at, places):
    velocity, steps = current_field(rng), np.arange(-8 * HOUR, 0, 120.0)
    fastest = max(np.abs(velocity(places, time)).max() for time in steps[steps > released_at[0] - 120])
    scale = rng.uniform(0.1, 0.5) / fastest
    for time in steps:
        places = places + scale * velocity(places, time) * np.clip(time + 120 - released_at, 0, 120)
    return places


def outline_of(rng, places, ages_s):
    kept = np.ones(len(places) - 1, bool)
    for _ in range(rng.integers(1, 4) * rng.integers(2)):
        first = int(rng.uniform(0.1, 0.8) * len(kept))
        kept[first : first + int(rng.uniform(0.03, 0.12) * len(kept)) + 1] = False
    points = np.column_stack([places.real, places.imag]) + rng.normal(0, 12, (len(places), 2))
    pieces = shapely.linestrings(np.stack([points[:-1], points[1:]], 1)[kept])
    half_width = rng.uniform(0.6, 1.6) * (45 + 60 * np.sqrt(ages_s[:-1][kept] / HOUR))
    return shapely.union_all(shapely.buffer(pieces, half_width, quad_segs=2))


def passing(rng, pool, source, kind):
    """Another vessel, timed and placed so that it passes the discharge. None if no lane is shared."""
    for mmsi in rng.permutation(pool):
        times, places = real_tracks()[mmsi]
        index = rng.integers(1, len(source) - 1)
        moments = np.flatnonzero(under_way(times, places))
        if kind == "lane":
            moments = moments[np.abs(places[moments] - source[index]) < NEAR_M]
        if not moments.size:
            continue
        at = rng.choice(moments)
        if kind != "lane":
            course = (source[index + 1] - source[index - 1]) / (places[at + 1] - places[at])
            turn = (
                np.angle(course) + np.pi * rng.integers(2)
                if kind == "parallel"
                else rng.uniform(0, 2 * np.pi)
            )
            offset = NEAR_M * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
            places = (places - places[at]) * np.exp(1j * turn) + source[index] + offset
        return times - times[at] - rng.uniform(0, 10 * HOUR), places
    return None


def as_received(rng, times, places, gap_at=None):
    kept = (times > -14 * HOUR) & (times < 6 * HOUR)
    for middle in [rng.uniform(-10 * HOUR, 0)] * rng.integers(2) + [gap_at] * (gap_at is not None):
        kept &= np.abs(times - middle) > rng.uniform(10, 60) * 30
    return times[kept], places[kept]


def case(split, number):
    """`split` is "fit" or "test"."""
    rng, pool = np.random.default_rng([split == "test", number]), vessels(split)
    mmsi, start, stop = discharge(rng, pool)
    scene = stop + (0 if rng.random() < 1 / 3 else rng.uniform(0, 8 * HOUR - (stop - start)))
    times, places = real_tracks()[mmsi]
    released_at = np.linspace(start, stop, 120)
    source = np.interp(released_at, times, places)
    outline = outline_of(rng, drifted(rng, released_at - scene, source), scene - released_at)
    gap_at = rng.uniform(start, stop) - scene if rng.random() < 1 / 3 else None
    tracks, others = [as_received(rng, times - scene, places, gap_at)], [one for one in pool if one != mmsi]
    for kind in ["parallel"] * PARALLEL + ["lane"] * IN_LANE + ["moved"] * (OTHERS - PARALLEL - IN_LANE):
        tracks.append(
            as_received(rng, *passing(rng, others, source, kind) or passing(rng, others, source, "moved"))
        )
    return Case(outline, tracks, mmsi, scene - stop, scene - start)
