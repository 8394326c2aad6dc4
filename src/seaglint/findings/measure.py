"""Measure a slick on the WGS 84 ellipsoid, at any latitude and across 180°.

Detected, drawn and joined slicks are all measured here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pyproj import Geod

from seaglint.findings.geometry import DECIMALS, Geometry, LonLat, TangentPlane
from seaglint.findings.maps import MapLayers, Surface
from seaglint.findings.slick import Measures, Nearest, Platform, Target
from seaglint.readers.vectors.degrees import densified

_ELLIPSOID = Geod(ellps="WGS84")
_EDGE_REACH_PX = 1.5
"""An outline this near to the edge of the data, in pixels of the class map, runs off the scene."""


def measure_shape(outline: Geometry, centre_line: ArrayLike, middle: LonLat) -> Measures:
    """The size and the bearing of an outline. `centre_line` is (points, 2), in longitude and latitude."""
    line, plane = np.asarray(centre_line, float).round(DECIMALS), TangentPlane(*middle)
    flat = shapely.LineString(plane.project(line))
    points = shapely.line_interpolate_point(flat, np.linspace(0, 1, 32), normalized=True)
    offsets = shapely.get_coordinates(points) @ (1j, 1)
    # Squaring doubles each angle, so that opposite directions add up: this is the principal axis.
    bearing = float(np.angle(np.sum((offsets - offsets.mean()) ** 2), deg=True)) / 2
    return Measures(
        outline,
        lon=round(float(middle[0]), DECIMALS),
        lat=round(float(middle[1]), DECIMALS),
        area_m2=round(abs(_ELLIPSOID.geometry_area_perimeter(outline)[0])),
        length_m=round(_ELLIPSOID.line_length(*line.T)),
        bearing_deg=round(bearing % 180, 1) % 180,
        centre_line=tuple((lon, lat) for lon, lat in line.tolist()),
    )


@dataclass(frozen=True)
class Surroundings:
    """What a scene holds around its slicks."""

    maps: MapLayers
    targets: Sequence[Target]
    platforms: Sequence[Platform]
    wind_source: str | None

    def measure(self, shape: Measures, damping_db: float | None, wind_ms: float | None) -> Measures:
        """Add the damping, the wind, the nearest sources, and whether the slick runs off the scene."""
        (flat,) = self._plane.flattened([shape.outline])
        target = platform = None
        if self.targets:
            index, distance_m = self._nearest(flat, self._target_tree)
            target = Nearest(distance_m, (self.targets[index].lon, self.targets[index].lat))
        if self.platforms:
            index, distance_m = self._nearest(flat, self._platform_tree)
            platform = Nearest(distance_m, name=self.platforms[index].name)
        return replace(
            shape,
            damping_db=None if damping_db is None else round(damping_db, 1),
            wind_ms=wind_ms,
            wind_source=None if wind_ms is None else self.wind_source,
            target=target,
            platform=platform,
            runs_off_scene=runs_off_scene(shape.outline, self.maps),
        )

    def _nearest(self, flat: Geometry, tree: Any) -> tuple[int, float]:
        index = int(tree.nearest(flat))
        ends = shapely.get_coordinates(shapely.shortest_line(flat, tree.geometries[index]))
        return index, round(_ELLIPSOID.line_length(*self._plane.lonlat(ends)))

    @cached_property
    def _plane(self) -> TangentPlane:
        return TangentPlane(*self.maps.grid.centre)

    @cached_property
    def _target_tree(self) -> Any:
        return shapely.STRtree(shapely.points(self._plane.project([(t.lon, t.lat) for t in self.targets])))

    @cached_property
    def _platform_tree(self) -> Any:
        return shapely.STRtree(flat_platforms(self.platforms, self._plane))


def runs_off_scene(outline: Geometry, maps: MapLayers) -> bool:
    points = shapely.get_coordinates(shapely.segmentize(maps.grid.to_pixels([outline])[0], 1))
    steps = _EDGE_REACH_PX * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
    columns, rows = np.floor(points[:, None] + steps).astype(int).reshape(-1, 2).T
    height, width = maps.grid.shape
    if min(rows.min(), columns.min()) < 0 or rows.max() >= height or columns.max() >= width:
        return True
    return bool((maps.surface[rows, columns] == Surface.NO_DATA).any())


def platforms_in_reach(platforms: Sequence[Platform], maps: MapLayers) -> list[Platform]:
    """The platforms that can be the nearest to some place of the scene."""
    if not platforms:
        return []
    distances = shapely.distance(
        flat_platforms(platforms, TangentPlane(*maps.grid.centre)), shapely.Point(0, 0)
    )
    reach_m = distances.min() + np.hypot(*maps.grid.shape) * maps.grid.pixel_m
    return [platform for platform, distance in zip(platforms, distances, strict=True) if distance <= reach_m]


def flat_platforms(platforms: Sequence[Platform], plane: TangentPlane) -> Any:
    shapes = densified(np.array([platform.shape for platform in platforms], object), 0.05)
    return shapely.transform(shapes, plane.project)
