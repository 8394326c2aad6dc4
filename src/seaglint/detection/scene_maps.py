"""A scene's class map and its areas, from its classified tiles and its outlines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Geod

from seaglint.detection.phenomena import Outlined
from seaglint.detection.slicks.detector import DarkFeature
from seaglint.detection.tiles import TileResult
from seaglint.detection.wind.field import Wind
from seaglint.findings.geometry import Geometry, on_earth
from seaglint.findings.maps import TOO_DARK, TOO_MASKED, WIND_STEP_MS, MapGrid, MapLayers, Surface
from seaglint.findings.pixels import encode_pixels, nearest_pixels, to_grey, warped
from seaglint.findings.record import Areas, ModelRecord
from seaglint.readers.decoding.nodata import eroded
from seaglint.readers.geolocation import Grid
from seaglint.results import UNKNOWN
from seaglint.scenes.scene import Scene


@dataclass(frozen=True)
class SceneMaps:
    scene: Scene
    model: ModelRecord
    tiles: Sequence[TileResult]
    phenomena: Sequence[Outlined]
    slicks: Sequence[DarkFeature] | None
    """None if the model has no class of slick."""
    wind: Wind
    boxed: bool
    """Whether the user gave a box or an area."""

    @property
    def legend(self) -> tuple[str, ...]:
        """What codes 1 and up mean. Code 0 is land or no-data."""
        return (*self.model.classes, UNKNOWN, TOO_DARK, TOO_MASKED)

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        """Each cell's. A slick wins, then any other outline, a tile with a finding, and the nearest tile."""
        masked = len(self.legend)
        codes = np.full(self.scene.sea.shape, masked, np.uint16)
        claim = np.full(codes.shape, np.inf, np.float32)
        for result in self.tiles:
            tile, cells, label = result.tile, result.tile.cells, result.sea_label
            if not (label or result.conditions.too_dark):
                continue
            down, across = (
                ((span.start + np.arange(count) + 0.5 - centre) / side) ** 2
                for span, count, centre, side in zip(
                    cells, claim[cells].shape, tile.centre, (tile.height, tile.width), strict=True
                )
            )
            distance = down[:, None] + across + (label in ("", *self.model.background))
            wins = distance < claim[cells]
            claim[cells][wins], codes[cells][wins] = distance[wins], self.legend.index(label or TOO_DARK) + 1
        for one in self.phenomena:
            codes[one.phenomenon.window][one.phenomenon.mask] = self.legend.index(one.label) + 1
        for slick in reversed(self.slicks or ()):
            codes[slick.cells] = self.legend.index(slick.assessment.label) + 1
        codes[~(self.scene.sea & self.scene.inside)] = 0
        return codes

    def layers(self) -> MapLayers:
        scene, wind, (grid, index, surface) = self.scene, self.wind, _on_the_map(self.scene)
        # A map pixel overlaps its cell's neighbours, so the cells beside land and no-data are left out.
        clear: Any = eroded(scene.sea)
        steps = np.nan_to_num(np.clip(np.rint(wind.speed_ms / WIND_STEP_MS), 1, 255))
        return MapLayers(
            grid,
            warped(self.codes * clear, index).astype(np.uint16),
            surface,
            None if self.slicks is None else warped(wind.visibility() * clear, index).astype(np.uint8),
            warped(steps, index).astype(np.uint8) if wind.source else None,
        )

    def areas_km2(self) -> Areas:
        scene, codes, wind = self.scene, self.codes, self.wind
        unknown, dark, masked = (self.legend.index(name) + 1 for name in (UNKNOWN, TOO_DARK, TOO_MASKED))
        parts = {
            "sea": codes > 0,
            "judged": (codes > 0) & (codes < dark),
            "unknown": codes == unknown,
            "too_dark": codes == dark if scene.band.calibrated else None,
            "too_masked": codes == masked,
            "too_calm": wind.too_calm if wind.source else None,
            "too_rough": wind.too_rough if wind.source else None,
            "land": scene.land & scene.inside,
            "land_buffer": scene.land_buffer & scene.inside,
            "no_data": ~scene.land & ~scene.sea & scene.inside,
        }
        km2 = {
            name: None if cells is None else round(scene.area_km2(cells), 1) for name, cells in parts.items()
        }
        whole_km2 = abs(Geod(ellps="WGS84").geometry_area_perimeter(whole_footprint(scene))[0]) / 1e6
        outside = max(whole_km2 - scene.area_km2(scene.inside), 0) if self.boxed else 0
        return Areas.model_validate(km2 | {"outside_box": round(outside, 1)})


def _on_the_map(scene: Scene) -> tuple[MapGrid, NDArray[np.intp], NDArray[np.uint8]]:
    """The scene's map, with the cell under each of its pixels, and the `Surface` there."""
    grid = MapGrid.around(scene.grid, scene.extent, max(scene.spacing.at(scene.extent[0] / 2)))
    index = nearest_pixels(scene.grid, scene.extent, grid)
    surface = np.select(
        [scene.land_buffer & scene.inside, scene.land, scene.sea & ~scene.inside, scene.sea],
        [Surface.LAND_BUFFER, Surface.LAND, Surface.OUTSIDE_BOX, Surface.SEA],
    )
    return grid, index, warped(surface, index).astype(np.uint8)


def footprint(grid: Grid, extent: tuple[float, float]) -> Geometry:
    return on_earth([shapely.segmentize(shapely.box(0, 0, *extent[::-1]), max(extent) / 4)], grid)[0]


def whole_footprint(scene: Scene) -> Geometry:
    """With the parts that were not read."""
    return footprint(scene.band.grid, scene.band.shape)


def scene_pixels(scene: Scene) -> bytes:
    (down, across), (down_m, across_m) = scene.cell, scene.spacing.at(scene.extent[0] / 2)
    sample = scene.amplitude[::down, ::across]
    median = float(np.median(sample[scene.sea[: len(sample), : sample.shape[1]]]))
    grid, pixel_m = (
        scene.grid.rescaled(0, 0, 1 / down, 1 / across),
        math.sqrt(down_m * across_m / (down * across)),
    )
    target, _, surface = _on_the_map(scene)
    return encode_pixels(to_grey(scene.amplitude, median), grid, pixel_m, target, surface)
