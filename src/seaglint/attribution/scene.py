"""The leads of one scan's slicks."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from seaglint.archive.reviewed import ReviewedScan
from seaglint.archive.revision import outline_checksum
from seaglint.attribution.ais.nearby import Extent, Window
from seaglint.attribution.candidate import ranked
from seaglint.attribution.drift import DriftFiles
from seaglint.attribution.matching import LONGEST_UNHEARD_S, match_targets
from seaglint.attribution.pairings import reach_m
from seaglint.attribution.platforms import platform_candidates
from seaglint.attribution.scorer import fitted_scorer
from seaglint.attribution.slick_line import SlickLine, placed
from seaglint.attribution.tracks import Track, tracks_of
from seaglint.attribution.unidentified import target_candidate
from seaglint.attribution.vessels import vessel_candidates
from seaglint.findings.geometry import TangentPlane
from seaglint.findings.leads import LOOK_BACK_H, SceneLeads, SlickLeads
from seaglint.findings.measure import flat_platforms
from seaglint.findings.slick import Platform, Slick
from seaglint.readers.dates import is_day

AFTER_S, TARGET_REACH_M, SAME_AS_PLATFORM_M = 3600, 10_000, 400
SLICK_REACH_M = reach_m(LOOK_BACK_H * 3600) + 5000
NO_TIME = "The scene's hour is not known, so no vessel can be compared. Scan it with --time and --overwrite."


@dataclass(frozen=True)
class SceneSearch:
    """Where and when AIS is wanted for one scan. It is small, so a whole archive's can be held."""

    name: str
    windows: Sequence[Window]
    """One for each slick, and one for the targets. None if the scene's hour is not known."""

    @classmethod
    def of(cls, scan: ReviewedScan) -> "SceneSearch":
        if (time_s := _time_s(scan)) is None:
            return cls(scan.name, [])
        windows = [_window(one.finding, time_s) for one in scan.standing_slicks]
        if targets := scan.result.findings.targets:
            lon, lat = np.array([(target.lon, target.lat) for target in targets]).T
            windows.append(Window(lon, lat, TARGET_REACH_M, time_s - AFTER_S, time_s + AFTER_S))
        return cls(scan.name, windows)

    @cached_property
    def checksum(self) -> str:
        return str(
            zlib.crc32(
                repr([(one.lon.tolist(), one.lat.tolist(), one.first_s) for one in self.windows]).encode()
            )
        )

    def hours_in(self, extent: Extent) -> set[tuple[int, int]]:
        """The number of a window with an hour of it, for each that a file covers."""
        return {(number, hour) for number, one in enumerate(self.windows) for hour in extent.hours_at(one)}


def find_leads(
    scan: ReviewedScan,
    reports: Any,
    extents: Sequence[Extent],
    platforms: Sequence[Platform],
    drift: DriftFiles,
) -> SceneLeads:
    """`reports` is a DataFrame of AIS, and `extents` say what its files cover."""
    if scan.result.maps is None:
        return SceneLeads()
    plane, time_s, targets = (
        TangentPlane(*scan.result.maps.grid.centre),
        _time_s(scan),
        scan.result.findings.targets,
    )
    tracks = [] if time_s is None else list(tracks_of(reports, time_s, plane))
    places = placed(plane, [(target.lon, target.lat) for target in targets])
    vessels, structures = (
        match_targets(targets, places, tracks),
        shapely.STRtree(flat_platforms(platforms, plane)),
    )
    points = shapely.points(places.real, places.imag)
    known = {*vessels, *structures.query(points, "dwithin", SAME_AS_PLATFORM_M)[0].tolist()}
    unknown, routes, scorer = shapely.STRtree(points), _routes(tracks), fitted_scorer()

    def leads_of(slick: Slick) -> SlickLeads:
        line, hours = SlickLine.of(slick.measures, plane), set[int]()
        shape = shapely.linestrings(line.points.real, line.points.imag)
        candidates = list(platform_candidates([one.name for one in platforms], structures, line))
        if time_s is not None:
            hours = hours.union(*(extent.hours_at(_window(slick, time_s)) for extent in extents))
        if near := [tracks[index] for index in sorted(routes.query(shape, "dwithin", SLICK_REACH_M))]:
            expected = drift.at(slick.measures.lon, slick.measures.lat, time_s or 0)
            candidates += vessel_candidates(near, line, expected, scorer)
        is_checked = time_s is not None and (time_s - LONGEST_UNHEARD_S / 3) // 3600 in hours
        for index in set(unknown.query(shape, "dwithin", TARGET_REACH_M).tolist()) - known:
            found = target_candidate(scan.target_ids[index], targets[index], places[index], line, is_checked)
            candidates += [found] if found else []
        covered_h = (
            sum((time_s - 3600 * back - 1800) // 3600 in hours for back in range(LOOK_BACK_H))
            if time_s
            else 0
        )
        leads = ranked(candidates, plane, scorer.strong_from)
        covered_h = max(covered_h, any(lead.kind == "vessel" for lead in leads))
        return SlickLeads(outline_checksum(slick.outline), covered_h, leads, "" if time_s else NO_TIME)

    return SceneLeads(
        {one.finding.id: leads_of(one.finding) for one in scan.standing_slicks},
        {
            f"{targets[index].lon} {targets[index].lat}": (one.id, one.name)
            for index, one in sorted(vessels.items())
        },
    )


def _time_s(scan: ReviewedScan) -> float | None:
    time = scan.record.time
    return None if not time or is_day(time) else datetime.fromisoformat(time).timestamp()


def _window(slick: Slick, time_s: float) -> Window:
    plane = TangentPlane(slick.measures.lon, slick.measures.lat)
    line = placed(plane, slick.measures.centre_line or [(slick.measures.lon, slick.measures.lat)])
    points = np.interp(np.arange(0, len(line) - 0.99, 0.25), np.arange(len(line)), line)
    lon, lat = plane.lonlat(np.column_stack([points.real, points.imag]))
    return Window(lon, lat, SLICK_REACH_M, time_s - (LOOK_BACK_H + 1) * 3600, time_s + AFTER_S)


def _routes(tracks: Sequence[Track]) -> shapely.STRtree:
    doubled = (np.append(track.places, track.places[-1]) for track in tracks)
    return shapely.STRtree(
        [shapely.linestrings(places.real, places.imag).simplify(1000) for places in doubled]
    )
