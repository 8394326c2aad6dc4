"""Which scans a report is near in place and time, and which hours and seas a file covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.readers.geolocation import Floats
from seaglint.summaries.grid import LatLonGrid

Keys = NDArray[np.int64]
GRID, COARSE_GRID = LatLonGrid.of(0.2), LatLonGrid.of(1)
_CELLS = 2 * GRID.equator * GRID.columns
STEP_S, LONGEST_SILENCE_H = 1800, 3
"""A file covers the hours between two of its rows, unless they are further apart than the second."""


@dataclass(frozen=True)
class Window:
    """Reports are wanted within `reach_m` of any of the places, between two times."""

    lon: Floats
    lat: Floats
    reach_m: float
    first_s: float
    last_s: float

    def cells(self, grid: LatLonGrid) -> Keys:
        north = self.reach_m / 111_000
        east = min(north / np.cos(np.radians(min(np.abs(self.lat).max() + north, 89.9))), 180)
        across, down = (
            np.linspace(-reach, reach, int(2 * reach / grid.degrees) + 2) for reach in (east, north)
        )
        lon, lat = self.lon[:, None, None] + across, self.lat[:, None, None] + down[:, None]
        return np.unique(grid.cells_at(lon, np.clip(lat, -90, 90)))

    @property
    def steps(self) -> Keys:
        return np.arange(self.first_s // STEP_S, self.last_s // STEP_S + 1, dtype=np.int64)


class Nearby:
    """An index of many scans' windows. Asking it costs the same however many there are."""

    def __init__(self, scans: Sequence[Sequence[Window]]) -> None:
        keys = [np.unique(np.concatenate([_keys(window) for window in own])) for own in scans]
        every, owners = np.concatenate(keys), np.repeat(np.arange(len(keys)), list(map(len, keys)))
        order = np.argsort(every, kind="stable")
        self._keys, self._owners = every[order], owners[order]
        self._is_wanted = np.bincount(every % _CELLS, minlength=_CELLS) > 0
        self._steps = set(np.unique(every // _CELLS).tolist())

    def at_place(self, cells: Keys) -> NDArray[np.bool_]:
        return self._is_wanted[cells]

    def at_time(self, time_s: float) -> bool:
        return int(time_s // STEP_S) in self._steps

    def pairs(self, cells: Keys, times_s: Floats) -> tuple[Any, Any]:
        """The index of a report and that of a scan, for each scan that each report is near."""
        keys = (times_s // STEP_S).astype(np.int64) * _CELLS + cells
        firsts, lasts = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, "right")
        counts = lasts - firsts
        reports = np.repeat(np.arange(len(keys)), counts)
        return reports, self._owners[np.arange(len(reports)) + np.repeat(lasts - counts.cumsum(), counts)]


@dataclass
class Extent:
    """What a file holds at all: its hours since 1970, and its cells of one degree."""

    hours: set[int] = field(default_factory=set)
    cells: set[int] = field(default_factory=set)

    def add(self, lon: Floats, lat: Floats, times_s: Floats) -> None:
        self.hours.update(np.unique(times_s // 3600).astype(int).tolist())
        self.cells.update(np.unique(COARSE_GRID.cells_at(lon, lat)).tolist())

    def hours_at(self, window: Window) -> set[int]:
        """The hours of the window that it covers. None do if it has no report in that part of the sea."""
        first, last = int(window.first_s // 3600), int(window.last_s // 3600)
        near = [h for h in range(first - LONGEST_SILENCE_H, last + LONGEST_SILENCE_H + 1) if h in self.hours]
        if not near or self.cells.isdisjoint(window.cells(COARSE_GRID).tolist()):
            return set()
        bridged = (range(a, b) for a, b in pairwise(near) if b - a <= LONGEST_SILENCE_H)
        return set(near).union(*bridged) & set(range(first, last + 1))


def _keys(window: Window) -> Keys:
    return (window.steps[:, None] * _CELLS + window.cells(GRID)).ravel()
