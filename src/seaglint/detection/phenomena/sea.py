"""What every class's finder is given, and what it gives back. Both lie on the scene's cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod
from scipy import ndimage

from seaglint.detection.segmenter import SeaMaps
from seaglint.detection.slicks.centre_line import Points
from seaglint.detection.slicks.outliner.inputs import Mask, Plane
from seaglint.detection.slicks.outliner.scales import EIGHT_WAYS, Window
from seaglint.findings.slick import Target
from seaglint.findings.tiles import RegionMeasures
from seaglint.scenes.multilook import block_sums
from seaglint.scenes.scene import Scene

_ELLIPSOID = Geod(ellps="WGS84")
_BESIDE_CELLS = 3


@dataclass(frozen=True, eq=False)
class Phenomenon:
    window: Window
    mask: Mask
    """Its cells within `window`."""
    confidence: float | None
    """The segmenter's mean probability there."""
    point: Points | None = None
    """Its centre, as a row and a column, if it has one."""
    line: Points | None = None
    measures: RegionMeasures = field(default_factory=RegionMeasures)

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def is_measured(self) -> bool:
        """Whether its pixels confirmed the segmenter, by a spiral, crests, a step or a lattice."""
        measures = self.measures
        return bool(measures.diameter_m or measures.crests or measures.step_db or measures.turbines)

    def cells_within(self, window: Window) -> int:
        rows, columns = (
            slice(max(span.start - own.start, 0), max(span.stop - own.start, 0))
            for span, own in zip(window, self.window, strict=True)
        )
        return int(np.count_nonzero(self.mask[rows, columns]))


@dataclass(frozen=True, eq=False)
class SegmentedSea:
    scene: Scene
    maps: SeaMaps
    searched: Mask
    """The cells that may hold a finding: sea within the box, and bright enough to judge."""
    targets: Sequence[Target]
    wind_ms: Plane
    """NaN where it is not known."""
    by_slicks: Mask
    """The cells in or beside a slick, whose darkness and edges are its own."""

    @classmethod
    def of(
        cls, scene: Scene, maps: SeaMaps, targets: Sequence[Target], wind_ms: Plane, slicks: Iterable[Any]
    ) -> Self:
        """`slicks` are indices of their cells."""
        judged, by_slicks = np.zeros_like(scene.sea), np.zeros_like(scene.sea)
        for tile in (tile for tile in scene.tiles if not scene.tile_conditions[tile].too_dark):
            judged[tile.cells] = True
        for cells in slicks:
            by_slicks[cells] = True
        beside = ndimage.maximum_filter(by_slicks, 2 * _BESIDE_CELLS + 1)
        return cls(scene, maps, judged & scene.sea & scene.inside, targets, wind_ms, beside)

    @cached_property
    def cell_m(self) -> Points:
        return np.array(self.scene.spacing.at(len(self.searched) / 2))

    @cached_property
    def brightness_db(self) -> Plane:
        """Each cell's mean. It is NaN off the sea."""
        scene = self.scene
        total, count = (
            block_sums(plane, *scene.cell)
            for plane in (np.where(scene.valid, scene.amplitude, 0), scene.valid)
        )
        mean = np.where(scene.sea, total / np.maximum(count, 1), np.nan)
        return np.asarray(20 * np.log10(np.maximum(mean, np.nanmean(mean) / 100 + 1e-20)), np.float32)

    def probability(self, name: str, *scales_m: int) -> Plane:
        """The mean of a map over those scales, and 0 where nothing is searched for."""
        shape, (down, across) = self.searched.shape, self.scene.cell
        covered = len(self.scene.valid) / (down * shape[0]), self.scene.valid.shape[1] / (across * shape[1])
        return np.asarray(self.maps.probability(name, scales_m, shape, covered) * self.searched)

    def patches(
        self, marked: Mask, probability: Plane, least_km2: float, seed: float
    ) -> Iterator[Phenomenon]:
        """The connected parts of `marked` that are that large, and reach the probability `seed`."""
        parts, _ = ndimage.label(marked & self.searched, EIGHT_WAYS)
        for number, window in enumerate(ndimage.find_objects(parts), 1):
            mask = parts[window] == number
            if mask.sum() * self.cell_m.prod() >= least_km2 * 1e6 and probability[window][mask].max() >= seed:
                yield Phenomenon(window, mask, float(probability[window][mask].mean()))

    def closed(self, marked: Mask, gap_m: float) -> Mask:
        """With the gaps and holes that are narrower than that filled."""
        size = 2 * np.round(gap_m / self.cell_m / 2).astype(int) + 1
        return np.asarray(ndimage.minimum_filter(ndimage.maximum_filter(marked, size), size))

    def near(self, points: Points, reach_m: float) -> tuple[Window, Mask]:
        """The searched cells within reach of any of some points."""
        from scipy.spatial import KDTree

        reach = reach_m / self.cell_m
        top, left = np.maximum(points.min(0) - reach, 0).astype(int)
        bottom, right = np.minimum(points.max(0) + reach + 1, self.searched.shape).astype(int)
        centres = np.moveaxis(np.mgrid[top:bottom, left:right], 0, -1) + 0.5
        distance_m = KDTree(points * self.cell_m).query(centres * self.cell_m, distance_upper_bound=reach_m)[
            0
        ]
        window = np.s_[int(top) : int(bottom), int(left) : int(right)]
        return window, np.isfinite(distance_m) & self.searched[window]

    def log_amplitude(self, scale_m: int) -> tuple[Plane, Mask, Points]:
        """On pixels of about that size, with which are valid, and how many of them span a cell."""
        amplitude, valid = self.maps.image(scale_m)
        level = float(amplitude[::4, ::4].max(initial=0)) / 1000 + 1e-20
        per_cell = np.divide(valid.shape, self.scene.valid.shape) * self.scene.cell
        return np.log(np.maximum(amplitude, 0) + np.float32(level)), valid, per_cell

    def bearing_deg(self, point: ArrayLike, direction: ArrayLike) -> float:
        """Of a direction on the image, given in metres down and across."""
        start = np.asarray(point, float)
        end = start + np.asarray(direction) / np.hypot(*np.asarray(direction)) * 500 / self.cell_m
        return float(_ELLIPSOID.inv(*self.scene.grid.lonlat(*start), *self.scene.grid.lonlat(*end))[0])

    def length_m(self, line: Points) -> float:
        return float(_ELLIPSOID.line_length(*self.scene.grid.lonlat(*line.T)))
