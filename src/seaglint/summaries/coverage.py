"""How much of an area's sea some scans saw, measured at a lattice of points."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from seaglint.archive.reviewed import ReviewedScan
from seaglint.findings.maps import Surface
from seaglint.readers.geolocation import Floats
from seaglint.scenes import coastline
from seaglint.scenes.area import Area
from seaglint.summaries.observations import sea_seen

POINTS, MOST_TRIED = 20_000, 2_000_000
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Seen:
    """For each point of a `Coverage`."""

    analysed: Mask
    could_show_oil: Mask

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.analysed | other.analysed, self.could_show_oil | other.could_show_oil)


@dataclass(frozen=True)
class Coverage:
    lon: Floats
    lat: Floats
    is_sea: Mask
    """By the land mask, and then by the scans that were looked at, which may have had another."""

    @classmethod
    def of(cls, area: Area, with_land: bool = True) -> Self:
        """Each point stands for an equal area."""
        parts = shapely.get_parts(area.shape)
        west, south, east, north = shapely.bounds(parts).T
        boxes = (east - west) * (north - south)
        step = np.sqrt(max(area.shape.area / POINTS, boxes.sum() / MOST_TRIED))
        points = [shapely.get_coordinates(shapely.point_on_surface(area.shape))]
        for part, left, right, bottom, top in zip(parts, west, east, south, north, strict=True):
            shapely.prepare(part)
            for lat in np.arange(bottom + step / 2, top, step):
                across = step / np.cos(np.radians(lat))
                lon = np.arange(left + across * (lat / step * 0.618 % 1), right, across)
                lon = lon[shapely.contains_xy(part, lon, lat)]
                points.append(np.column_stack([lon, np.full(len(lon), lat)]))
        lon, lat = np.concatenate(points).T
        return cls(lon, lat, ~coastline.is_land(lon, lat) if with_land else np.ones(len(lon), bool))

    @property
    def nothing(self) -> Seen:
        return Seen(np.zeros_like(self.is_sea), np.zeros_like(self.is_sea))

    def seen_in(self, scan: ReviewedScan) -> Seen:
        seen = self.nothing
        if maps := scan.result.maps:
            at = np.column_stack(maps.grid.locate(self.lon, self.lat))
            on_map = np.flatnonzero(((at >= 0) & (at < maps.grid.shape)).all(1))
            pixels = tuple(at[on_map].astype(int).T)
            self.is_sea[on_map[maps.surface[pixels] == Surface.SEA]] = True
            self.is_sea[on_map[maps.surface[pixels] == Surface.LAND]] = False
            known, visible = sea_seen(scan, maps)
            seen.analysed[on_map], seen.could_show_oil[on_map] = known[pixels], visible[pixels]
        return seen

    def share(self, points: Mask) -> float:
        """Of the area's sea."""
        return float((points & self.is_sea).sum() / max(self.is_sea.sum(), 1))
