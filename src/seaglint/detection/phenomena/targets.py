"""Wind farms, which are bright targets in a regular pattern, and ships, which are the other targets."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from seaglint.chips.splits import connected_groups
from seaglint.detection.phenomena.sea import Phenomenon, SegmentedSea
from seaglint.detection.segmenter import FINE_M
from seaglint.detection.slicks.centre_line import Points
from seaglint.findings.tiles import RegionMeasures

SPACING_M = 350, 2200
FEWEST_TURBINES = 9
LEAST_IN_ROWS = 0.5
"""The share of a farm's turbines that must stand midway between two others."""
OFF_CENTRE = 0.09
"""How far from midway they may stand, in spacings."""
SHIP_M, FLEET_M = 500, 3000
"""A ship's finding reaches this far around it. Ships that are this near to each other share one."""
_NEIGHBOURS = 8


def wind_farms(sea: SegmentedSea) -> Iterator[Phenomenon]:
    points = _positions(sea)
    for turbines, spacing_m in farms_among(points * sea.cell_m):
        window, mask = sea.near(points[turbines], 0.75 * spacing_m)
        measures = RegionMeasures(turbines=len(turbines), spacing_m=round(spacing_m, -1))
        closed = sea.closed(np.pad(mask, 20), 2 * spacing_m)[20:-20, 20:-20]
        yield Phenomenon(window, closed & sea.searched[window], None, measures=measures)


def ships(sea: SegmentedSea) -> Iterator[Phenomenon]:
    """Targets that the segmenter takes for ships too. Rain and ice also give bright points."""
    points = _positions(sea)
    if not len(points):
        return
    probability = ndimage.maximum_filter(sea.probability("ships", FINE_M), 3)[tuple(points.astype(int).T)]
    for turbines, _ in farms_among(points * sea.cell_m):
        probability[turbines] = 0
    points, probability = points[probability > 0.5], probability[probability > 0.5]
    groups = connected_groups(
        KDTree(points * sea.cell_m).query_pairs(FLEET_M, output_type="ndarray"), len(points)
    )
    for fleet in (groups == group for group in np.unique(groups)):
        yield Phenomenon(*sea.near(points[fleet], SHIP_M), float(probability[fleet].mean()))


def farms_among(points_m: Points) -> Iterator[tuple[NDArray[np.intp], float]]:
    """Each farm's turbines, and the median distance from one to the nearest."""
    if len(points_m) < FEWEST_TURBINES:
        return
    distances, neighbours = KDTree(points_m).query(points_m, _NEIGHBOURS + 1)
    links, in_row = [], np.zeros(len(points_m), bool)
    for first, second in combinations(range(1, _NEIGHBOURS + 1), 2):
        spacing = (distances[:, first] + distances[:, second]) / 2
        off = np.hypot(*((points_m[neighbours[:, first]] + points_m[neighbours[:, second]]) / 2 - points_m).T)
        (midway,) = np.nonzero(
            (off < OFF_CENTRE * spacing) & (spacing > SPACING_M[0]) & (spacing < SPACING_M[1])
        )
        links += [np.column_stack([midway, neighbours[midway, end]]) for end in (first, second)]
        in_row[midway] = True
    groups = connected_groups(np.concatenate(links), len(points_m))
    for group in np.flatnonzero(np.bincount(groups) >= FEWEST_TURBINES):
        turbines = np.flatnonzero(groups == group)
        if in_row[turbines].mean() >= LEAST_IN_ROWS and _evenly_spaced(distances[turbines, 1]):
            yield turbines, float(np.median(distances[turbines, 1]))


def _evenly_spaced(nearest_m: Points) -> bool:
    """In a crowded anchorage some ships line up by chance, but their distances differ."""
    return bool(np.mean(np.abs(nearest_m / np.median(nearest_m) - 1) < 2 * OFF_CENTRE) > 0.7)


def _positions(sea: SegmentedSea) -> Points:
    """Of the targets on searched cells."""
    lons, lats = np.reshape([(target.lon, target.lat) for target in sea.targets], (-1, 2)).T
    points = np.clip(
        np.column_stack(sea.scene.grid.locate(lons, lats)), 0, np.subtract(sea.searched.shape, 1e-3)
    )
    return np.asarray(points[sea.searched[tuple(points.astype(int).T)]])
