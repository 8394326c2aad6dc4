"""One pass: for each class, the cells in which it could have been seen, and those in which it was.

A cell is sampled at a lattice of points. A pass saw the cell if it saw most of those that are not on land.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.archive.entries import CONFIRMED, LOOKALIKE
from seaglint.archive.regroup import regrouped
from seaglint.archive.repaint import ClassMap, repainted
from seaglint.archive.reviewed import ReviewedScan
from seaglint.chips.class_names import label_key, split_labels
from seaglint.findings.maps import TOO_DARK, TOO_MASKED, MapLayers, Surface, Visibility
from seaglint.results import UNKNOWN
from seaglint.scenes.area import Area
from seaglint.summaries.grid import Cells, LatLonGrid
from seaglint.summaries.joining import PassSlick, joined

Mask = NDArray[np.bool_]
_NO_CELLS: Cells = np.zeros(0, np.int64)
_MOST_POINTS_A_SIDE, _FINEST_STEP_DEG = 8, 0.005


@dataclass
class Pass:
    """Classes go by their `label_key`, since models may spell them differently."""

    grid: LatLonGrid
    area: Area | None = None
    """What lies outside it counts as land does. A slick that touches it is kept whole."""
    only_confirmed: bool = False
    _seen: dict[str, Cells] = field(default_factory=lambda: defaultdict(lambda: _NO_CELLS))
    """For each class, the points at which it could have been seen."""
    _present: dict[str, Cells] = field(default_factory=lambda: defaultdict(lambda: _NO_CELLS))
    _sea: Cells = field(default_factory=_NO_CELLS.copy)
    _land: Cells = field(default_factory=_NO_CELLS.copy)
    _slices: list[list[PassSlick]] = field(default_factory=list)

    def add(self, scan: ReviewedScan, maps: MapLayers) -> None:
        points, pixels = _points_on(self._points, maps)
        inside = self._in_area(*self._points.centres(points))
        points, pixels = points[inside], pixels[inside]
        surface = maps.surface.ravel()[pixels]
        self._sea = np.union1d(self._sea, points[surface == Surface.SEA])
        self._land = np.union1d(self._land, points[np.isin(surface, (Surface.LAND, Surface.LAND_BUFFER))])
        for name, could_be_seen, found in _masks(scan, maps):
            self._seen[name] = np.union1d(self._seen[name], points[could_be_seen.ravel()[pixels]])
            if found is not None and found.any():
                at_points = self._cells_of(points[found.ravel()[pixels]])
                self._present[name] = np.unique(
                    np.r_[self._present[name], at_points, self._cells_with(found, maps)]
                )
        self._slices.append(
            [PassSlick(s.finding, s.review, scan.name, scan.record.time) for s in scan.slicks]
        )

    @cached_property
    def slicks(self) -> list[PassSlick]:
        """Dismissed ones included."""
        return [
            one for one in joined(self._slices) if not self.area or self.area.touches(one.finding.outline)
        ]

    @property
    def counted_slicks(self) -> list[PassSlick]:
        standing = [slick for slick in self.slicks if slick.review.state != LOOKALIKE]
        return [slick for slick in standing if slick.review.state == CONFIRMED or not self.only_confirmed]

    @property
    def reached(self) -> Cells:
        """The cells of which it holds any sea."""
        return np.unique(self._cells_of(self._sea))

    def observations(self) -> Iterator[tuple[str, Cells, Cells]]:
        """Each class, with the cells in which it was observed, and present."""
        present, covered = defaultdict(lambda: _NO_CELLS, self._present), self._mostly(self._sea)
        for slick in (slick.finding for slick in self.counted_slicks):
            key = label_key(slick.label)
            present[key] = np.union1d(present[key], self.grid.cells_under(slick.outline))
        for name in {*self._seen, *present}:
            # A finding shows that it could be seen, but a sliver of a cell counts neither way.
            found = np.intersect1d(present[name], covered)
            yield name, np.union1d(self._mostly(self._seen[name]), found), found

    @cached_property
    def _points_a_side(self) -> int:
        return int(np.clip(round(self.grid.degrees / _FINEST_STEP_DEG), 1, _MOST_POINTS_A_SIDE))

    @property
    def _points(self) -> LatLonGrid:
        """A finer grid, whose cells' centres are the points."""
        return LatLonGrid(self.grid.columns * self._points_a_side)

    def _cells_of(self, points: Cells) -> Cells:
        return self.grid.cells_at(*self._points.centres(points))

    def _cells_with(self, found: Mask, maps: MapLayers) -> Cells:
        rows, columns = np.nonzero(found[1::3, 1::3])
        lon, lat = maps.grid.lattice.lonlat(3 * rows + 1.5, 3 * columns + 1.5)
        return np.unique(self.grid.cells_at(lon, lat)[self._in_area(lon, lat)])

    def _in_area(self, lon: Any, lat: Any) -> Mask:
        return self.area.contains(lon, lat) if self.area else np.ones(np.shape(lon), bool)

    def _points_in_area(self, cells: Cells) -> Any:
        """How many of each cell's."""
        if not self.area:
            return self._points_a_side**2
        steps = ((np.arange(self._points_a_side) + 0.5) / self._points_a_side - 0.5) * self.grid.degrees
        lon, lat = self.grid.centres(cells)
        return self.area.contains(lon[:, None, None] + steps, lat[:, None, None] + steps[:, None]).sum((1, 2))

    @cached_property
    def _land_cells(self) -> Cells:
        """The cell of each point on land, sorted."""
        return np.sort(self._cells_of(np.setdiff1d(self._land, self._sea)))

    def _mostly(self, points: Cells) -> Cells:
        """The cells of whose sea these are more than half of the points."""
        cells, counts = np.unique(self._cells_of(points), return_counts=True)
        on_land = self._land_cells
        land = np.searchsorted(on_land, cells, "right") - np.searchsorted(on_land, cells)
        return np.asarray(cells[2 * counts > self._points_in_area(cells) - land])


def sea_seen(scan: ReviewedScan, maps: MapLayers) -> tuple[Mask, Mask]:
    """The class raster's pixels that were analysed and are not unknown, and those where oil could show."""
    return _seen(repainted(scan, maps), maps)[1:]


def _seen(classes: ClassMap, maps: MapLayers) -> tuple[Mask, Mask, Mask]:
    is_analysed = np.array([False, *(name not in (TOO_DARK, TOO_MASKED) for name in classes.legend)])
    analysed = is_analysed[classes.codes]
    known = analysed & (classes.codes != classes.legend.index(UNKNOWN) + 1)
    return analysed, known, known & (maps.visibility == Visibility.VISIBLE)


def _masks(scan: ReviewedScan, maps: MapLayers) -> Iterator[tuple[str, Mask, Mask | None]]:
    """On the class raster's pixels. A slick's presence comes from its outline instead."""
    model, (analysed, known, could_show_oil) = scan.record.model, _seen(repainted(scan, maps), maps)
    squares = [
        (tile.finding.outline, label_key(name))
        for tile in scan.tiles
        for label in tile.mapped
        for name in split_labels(label)
    ]
    outlines = [
        (region.outline, label_key(region.label)) for region in regrouped(scan) if region.mapped_by != "tiles"
    ]
    for name in model.classes:
        key = label_key(name)
        if name not in model.slick_classes:
            if not (own := [shape for shape, label in (*squares, *outlines) if label == key]):
                yield key, known, None
                continue
            found = maps.sea_under(maps.grid.to_pixels(own)) & analysed
            if name in model.background and outlines:
                found &= ~maps.sea_under(maps.grid.to_pixels([shape for shape, _ in outlines]))
            yield key, known, found
        elif maps.visibility is not None:
            yield key, could_show_oil, None


def _points_on(points: LatLonGrid, maps: MapLayers) -> tuple[Cells, Any]:
    """The points that lie on the map, and the flat index of the pixel under each."""
    height, width = maps.grid.shape
    lon, lat = maps.grid.lattice.mesh(np.linspace(0, height, 65), np.linspace(0, width, 65))
    lon = (lon - lon[0, 0] + 180) % 360 - 180 + lon[0, 0]
    west, south, east, north = lon.min(), lat.min(), lon.max(), lat.max()
    if east - west > 180:  # The map holds a pole.
        west, east = -180, 180 - 1e-9
        south, north = (south, 90 - 1e-9) if north > 0 else (-90, north)
    lon, lat = points.centres_within(west, south, east, north)
    rows, columns = np.floor(maps.grid.locate(lon, lat))
    on = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return points.cells_at(lon[on], lat[on]), (rows[on] * width + columns[on]).astype(int)
