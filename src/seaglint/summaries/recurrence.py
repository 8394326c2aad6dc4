"""Places where slicks recur, as they do at seeps, wrecks and platforms.

Slicks drift from their source in any direction, so they are compared by their outlines and not by their
middles. Places are cubes of a lattice through the Earth, which has no seam and no pole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from seaglint.readers.geolocation import EARTH_RADIUS_M, to_lonlat, to_vectors
from seaglint.readers.vectors.degrees import densified

FEWEST_PASSES = 3
_CUBE_M, _STEP_DEG = 1000, 0.003
_STRIDES = np.array([2**40, 2**20, 1])
_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3))) @ _STRIDES

Outline = NDArray[np.float32]
"""Points on a slick's edge, in cubes from the Earth's centre."""


@dataclass(frozen=True)
class Site:
    lon: float
    lat: float
    slicks: Sequence[int]


def outline_points(shape: Any) -> Outline:
    edge = densified(np.array([shapely.simplify(shape, _STEP_DEG / 3)]), _STEP_DEG)
    points = to_vectors(*shapely.get_coordinates(edge).T) * (EARTH_RADIUS_M / _CUBE_M)
    thirds = np.floor(3 * points).astype(np.int64) @ np.array([2**42, 2**21, 1])
    return np.asarray(points[np.unique(thirds, return_index=True)[1]], np.float32)


def recurring_sites(outlines: Sequence[Outline], passes: Sequence[int]) -> Iterator[Site]:
    """Where slicks of FEWEST_PASSES or more come within a kilometre or two. A slick has one site at most."""
    if not outlines:
        return
    sizes = [len(_cubes(points)) for points in outlines]
    cubes = np.concatenate([_cubes(points) for points in outlines])
    order = np.argsort(cubes)
    cubes, owners = cubes[order], np.repeat(np.arange(len(outlines), dtype=np.int32), sizes)[order]
    starts = np.flatnonzero(np.r_[True, cubes[1:] != cubes[:-1]])
    counts, of_pass, free = np.diff(starts, append=len(cubes)), np.array(passes), np.ones(len(outlines), bool)
    busy = np.flatnonzero(counts >= FEWEST_PASSES)
    for index in busy[np.argsort(-counts[busy], kind="stable")]:
        slicks = owners[starts[index] : starts[index] + counts[index]]
        slicks = np.sort(slicks[free[slicks]])
        if len(set(of_pass[slicks])) >= FEWEST_PASSES:
            free[slicks] = False
            yield Site(*_meeting_point([outlines[slick] for slick in slicks]), slicks.tolist())


def _cubes(points: Outline) -> NDArray[np.int64]:
    """Those that hold a point, and their neighbours."""
    own = np.unique((np.floor(points).astype(np.int64) + 2**19) @ _STRIDES)
    return np.unique(own[:, None] + _NEIGHBOURS)


def _meeting_point(outlines: Sequence[Outline]) -> tuple[float, float]:
    """From the middle of the cubes that most share, move to the median of each outline's nearest point."""
    cubes, counts = np.unique(np.concatenate([_cubes(points) for points in outlines]), return_counts=True)
    point = (cubes[counts == counts.max(), None] // _STRIDES % 2**20 - 2**19 + 0.5).mean(0)
    for _ in range(5):
        point = np.median([points[((points - point) ** 2).sum(1).argmin()] for points in outlines], axis=0)
    lon, lat = to_lonlat(point.astype(float))
    return round(float(lon), 4), round(float(lat), 4)
