"""Vessels' tracks around a scene's time, without repeats and impossible jumps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seaglint.attribution.slick_line import Places, placed
from seaglint.findings.geometry import TangentPlane
from seaglint.findings.leads import LOOK_BACK_H
from seaglint.readers.geolocation import Floats

FASTEST_MS, JITTER_M = 30, 1000
"""No ship goes further between two reports than that speed, and this much for a late clock, can carry it."""
LONGEST_GAP_S, LONGEST_GUESS_S = 4 * 3600, 600
"""A track crosses a gap up to the first in a straight line, and goes on for the second after its end."""
EVERY_S = 15
STRAYS, MOST_CHAINS = 2, 8


@dataclass(frozen=True)
class Track:
    id: str
    name: str
    times_s: Floats
    """After the scene, so most are negative. They rise."""
    places: Places

    def at(self, times_s: Any) -> Any:
        """Beyond its ends, it keeps its course and speed."""
        inside = np.clip(times_s, self.times_s[0], self.times_s[-1])
        return np.interp(inside, self.times_s, self.places) + (times_s - inside) * self.velocity_at(times_s)

    @cached_property
    def past(self) -> tuple[Floats, Places, Floats]:
        """Even steps back from the scene's time, where it is known: their ages, places and `unheard_s`."""
        ages_s = np.arange(0, LOOK_BACK_H * 3600, EVERY_S, dtype=float)
        known = np.isfinite(unheard_s := self.unheard_s(-ages_s))
        return ages_s[known], self.at(-ages_s[known]), unheard_s[known]

    def velocity_at(self, times_s: Any) -> Any:
        if len(self.times_s) < 2:
            return np.zeros(np.shape(times_s), complex)
        before = np.clip(np.searchsorted(self.times_s, times_s) - 1, 0, len(self.times_s) - 2)
        return (np.diff(self.places) / np.diff(self.times_s))[before]

    def unheard_s(self, times_s: Any) -> Any:
        """About how far each time is from a report. It is infinite where the track is not known."""
        edges = np.r_[-np.inf, self.times_s, np.inf]
        after = np.searchsorted(edges, times_s)
        since, until = times_s - edges[after - 1], edges[after] - times_s
        nearest = np.minimum(since, until)
        bridged = since + until <= LONGEST_GAP_S
        at_an_end = np.isinf(since + until) & (nearest <= LONGEST_GUESS_S)
        return np.where(bridged | at_an_end | (nearest < 60), nearest, np.inf)


def tracks_of(reports: Any, scene_s: float, plane: TangentPlane) -> Iterator[Track]:
    """`reports` is a DataFrame of id, name, time_s, lon and lat. Two ships under one id give two tracks."""
    reports = reports.drop_duplicates(["id", "time_s", "lon", "lat"]).sort_values("time_s", kind="stable")
    places, times_s = placed(plane, reports[["lon", "lat"]].to_numpy()), reports.time_s.to_numpy() - scene_s
    named = reports[reports.name != ""]
    names = dict(zip(named.id, named.name, strict=True))
    for vessel, rows in reports.groupby("id").indices.items():
        for chain in _chains(times_s[rows], places[rows]):
            own = rows[chain][np.unique(times_s[rows[chain]], return_index=True)[1]]
            yield Track(vessel, names.get(vessel, ""), times_s[own], places[own])


def _chains(times_s: Floats, places: Places) -> list[Any]:
    """Runs of reports that one ship could have sent. Where there are several, the shortest are errors."""
    if (np.abs(np.diff(places)) <= JITTER_M + FASTEST_MS * np.diff(times_s)).all():
        return [np.arange(len(places))]
    chains: list[list[int]] = []
    for index, (time_s, place) in enumerate(zip(times_s.tolist(), places.tolist(), strict=True)):
        for chain in chains:
            if abs(place - places[chain[-1]]) <= JITTER_M + FASTEST_MS * (time_s - times_s[chain[-1]]):
                chain.append(index)
                break
        else:
            chains.append([index])
        chains = sorted(chains, key=lambda chain: (len(chain), chain[-1]), reverse=True)[:MOST_CHAINS]
    return [chain for chain in chains if len(chain) > STRAYS] or chains[:1]
