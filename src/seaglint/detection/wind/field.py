"""The wind speed on a scene's cells, and where it was too calm or too rough for oil to show."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seaglint.detection.block_quantiles import block_quantile, spread
from seaglint.detection.wind.netcdf import WindFile
from seaglint.findings.maps import Visibility
from seaglint.readers.lut import Plane
from seaglint.scenes import cmod5n
from seaglint.scenes.multilook import Mask
from seaglint.scenes.scene import Scene

Cells = tuple[NDArray[np.intp], ...]
"""Rows and columns."""
CALM_MS, ROUGH_MS = 2.5, 13.0
"""Below the first, clean sea is as dark as oil. Above the second, waves mix oil down."""
RETRIEVED = "CMOD5.N"
_RING_M = 500, 3000
_PATCH_M = 3000
"""Calm and rough sea are told by the median over this side, which ships and thin slicks do not move."""


def shows_oil(speed_ms: float | None) -> bool:
    """False where the wind is known to be too calm or too rough."""
    return speed_ms is None or CALM_MS <= speed_ms <= ROUGH_MS


@dataclass(frozen=True)
class Wind:
    scene: Scene
    speed_ms: Plane
    """NaN off the sea, and where it is not known."""
    source: str
    """CMOD5.N or a file's name. Empty where nothing tells the wind."""

    @property
    def is_from_file(self) -> bool:
        return self.source not in ("", RETRIEVED)

    def around(self, cells: Cells) -> float | None:
        return wind_around(cells, self.speed_ms, self._cell_m)

    def beneath(self, slicks: Iterable[Cells]) -> "Wind":
        """With the wind around each slick carried across it, so that a wide slick is not taken for a calm."""
        speed_ms = self.speed_ms.copy()
        for cells in slicks:
            if (speed := self.around(cells)) is not None:
                window, distance_m = _distances(cells, speed_ms.shape, self._cell_m)
                speed_ms[window][distance_m <= _RING_M[0]] = speed
        return replace(self, speed_ms=speed_ms)

    @property
    def too_calm(self) -> Mask:
        return self._patches_ms < CALM_MS

    @property
    def too_rough(self) -> Mask:
        return self._patches_ms > ROUGH_MS

    def visibility(self) -> NDArray[np.uint8]:
        """A `Visibility` for each cell of sea, and 0 for the rest."""
        hidden = [Visibility.TOO_CALM, Visibility.TOO_ROUGH]
        codes = np.select([self.too_calm, self.too_rough], hidden, Visibility.VISIBLE)
        return np.asarray(codes * (self.scene.sea & self.scene.inside), np.uint8)

    @property
    def _cell_m(self) -> tuple[float, float]:
        return self.scene.spacing.at(len(self.speed_ms) / 2)

    @cached_property
    def _patches_ms(self) -> Plane:
        down, across = (max(1, round(_PATCH_M / side)) for side in self._cell_m)
        medians = spread(
            block_quantile(self.speed_ms, (down, across), 0.5), (down, across), self.speed_ms.shape
        )
        return np.where(self.scene.sea & self.scene.inside, medians, np.nan)


def wind_around(cells: Cells, speed_ms: Plane, cell_m: tuple[float, float]) -> float | None:
    """The median in a ring around some cells of a raster, which a slick's own darkness does not lower."""
    window, distance_m = _distances(cells, speed_ms.shape, cell_m)
    speeds = speed_ms[window][(distance_m > _RING_M[0]) & (distance_m <= _RING_M[1])]
    speeds = speeds[np.isfinite(speeds)]
    return round(float(np.median(speeds)), 1) if speeds.size else None


def _distances(
    cells: Cells, size: tuple[int, ...], cell_m: tuple[float, float]
) -> tuple[tuple[slice, ...], NDArray[np.float64]]:
    """The window that holds the ring, and how far each of its cells is from the edge of the given ones."""
    from scipy.ndimage import distance_transform_edt

    reach = [int(_RING_M[1] / side) + 1 for side in cell_m]
    window = tuple(
        slice(max(at.min() - margin, 0), min(at.max() + margin + 1, side))
        for at, margin, side in zip(cells, reach, size, strict=True)
    )
    outside = np.ones([span.stop - span.start for span in window], bool)
    outside[cells[0] - window[0].start, cells[1] - window[1].start] = False
    return window, distance_transform_edt(outside, cell_m) - min(cell_m) / 2


def scene_wind(scene: Scene, file: WindFile | None = None) -> Wind:
    """From the file, or else by inverting CMOD5.N where the scene is calibrated and has its incidence."""
    band, speed_ms = scene.band, np.full(scene.sea.shape, np.nan, np.float32)
    rows, columns = (np.arange(count) + 0.5 for count in scene.sea.shape)
    if file:
        if (sea := scene.sea & scene.inside).any():
            lon, lat = scene.grid.mesh(rows, columns)
            speed_ms[sea] = file.speed_ms(lon[sea], lat[sea], band.acquired)
        return Wind(scene, speed_ms, file.path.name)
    if band.calibrated and band.incidence:
        lines, pixels = (np.asarray(at) for at in scene.source_pixel(rows, columns))  # type: ignore[arg-type]
        incidence = band.incidence.at(lines, pixels)[scene.sea]
        sigma0 = scene.levels.sigma0[scene.sea] / np.maximum(scene.levels.count[scene.sea], 1)
        speed_ms[scene.sea] = cmod5n.wind_speed(sigma0, incidence, band.polarisation)
    return Wind(scene, speed_ms, RETRIEVED if np.isfinite(speed_ms).any() else "")
