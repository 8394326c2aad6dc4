"""Bright targets, such as ships and platforms, by an ordered-statistic CFAR on the source's own pixels.

While a scene is read, each block of about 300 m is reduced to its brightest pixel. The maximum of many pixels
of clutter follows Gumbel's law whatever the looks or the sea's texture, so the maxima nearby give a threshold
of a constant false alarm rate.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import Geod

from seaglint.chips.splits import connected_groups
from seaglint.detection.block_quantiles import block_quantile, spread
from seaglint.detection.bright_blocks import BrightBlocks
from seaglint.detection.hulls import measure_hull
from seaglint.findings.slick import RadarView, Target
from seaglint.readers.band import Band
from seaglint.readers.lut import Plane
from seaglint.scenes.multilook import Mask, Strip
from seaglint.scenes.scene import Scene

LEAST_CONTRAST_DB = 6
_BLOCK_M, _BLOCK_PX = 300, (4, 32)
_LEVEL_BLOCKS, _SCALE_BLOCKS = (4, 4), (32, 32)
_GUMBEL_SCALES = 12
"""Clutter passes in e^-12 of the blocks, which is 0.06 times in 1,000 km²."""
_QUARTILE_SCALES = 0.879
"""From the median of Gumbel's law to its upper quartile."""
_ONE_TARGET_M = 350
_HULL_REACH_M = 450
_FOOTPRINT_MS = 6750
"""How fast the radar's beam moves over the ground."""
_RING_M, _RING_PX = 500, 3


class TargetDetector:
    """Give it to `read_scene` as `on_strip`, then ask for the `targets`. One detector serves one reading."""

    def __init__(self) -> None:
        self._block_rows: dict[int, NDArray[np.float32]] = {}
        self._bright = BrightBlocks()

    def __call__(self, strip: Strip) -> None:
        height = len(strip.values)
        side = int(np.clip(_BLOCK_M / max(strip.band.spacing.at(strip.top)), *_BLOCK_PX))
        for top, bottom in pairwise(np.linspace(0, height, max(1, round(height / side)) + 1, dtype=int)):
            self._block_rows[strip.top + top] = peaks = _peaks(strip, top, bottom, side)
            self._bright.keep(strip, top, bottom, side, peaks[3])

    def targets(self, scene: Scene) -> list[Target]:
        """Those at sea, the brightest first."""
        from scipy.spatial import KDTree

        lines, pixels, peak, square, mean = np.stack([row for _, row in sorted(self._block_rows.items())], 1)
        rows = (lines + 0.5 - scene.rows.start) / (scene.cell[0] * scene.rows.step)
        columns = (pixels + 0.5 - scene.columns.start) / (scene.cell[1] * scene.columns.step)
        cells = rows.astype(int), columns.astype(int)
        peak, square, mean = (
            np.where(scene.sea[cells] & (peak > 0), at, np.nan) for at in (peak, square, mean)
        )
        with np.errstate(all="ignore"):
            contrast_db = 10 * np.log10(peak / (sea := _clutter_level(mean)))
        found = (_above_clutter(peak) | _above_clutter(square)) & scene.inside[cells]
        found &= np.isfinite(contrast_db) & (contrast_db >= LEAST_CONTRAST_DB)

        found[found] = _is_compact(scene, rows[found], columns[found])
        order = np.argsort(-contrast_db[found])
        rows, columns = (at[found][order] for at in (rows, columns))
        peaks = np.column_stack([at[found][order] for at in (lines, pixels, sea, contrast_db)])
        on_ground = np.column_stack([rows, columns]) * scene.spacing.at(scene.extent[0] / 2)
        links = KDTree(on_ground).query_pairs(
            max(_ONE_TARGET_M, 2.5 * max(scene.band.spacing.at(0))), output_type="ndarray"
        )
        best = np.sort(np.unique(connected_groups(links, len(rows)), return_index=True)[1])
        return [self._target(scene.band, *peak) for peak in peaks[best].tolist()]

    def _target(self, band: Band, line: float, pixel: float, sea: float, contrast_db: float) -> Target:
        place, pixel_m, length_m, heading_deg = np.array([line, pixel]), band.spacing.at(line), None, None
        reach = np.ceil(_HULL_REACH_M / np.array(pixel_m)).astype(int)
        if (power := self._bright.around(int(line), int(pixel), *reach)) is not None:
            hull = measure_hull(power / sea, (reach[0], reach[1]), pixel_m)
            place, length_m = place - reach + hull.middle_px, hull.length_m and round(hull.length_m, -1)
            heading_deg = hull.axis and round(_bearing_deg(band, place, hull.axis)) % 180
        lon, lat = (round(float(angle), 6) for angle in band.grid.lonlat(*place + 0.5))
        view = None
        if band.gain and band.incidence:
            incidence = float(band.incidence.at(*place[:, None])[0, 0])
            seen = _bearing_deg(band, place, (1, 0)) % 360, incidence, line * pixel_m[0] / _FOOTPRINT_MS
            view = RadarView(*(round(value, 1) for value in seen))
        return Target(lon, lat, round(contrast_db, 1), length_m, heading_deg, view)


def _bearing_deg(band: Band, place: NDArray[Any], direction: tuple[float, float]) -> float:
    """Of a direction on the image, given in metres down and across."""
    ahead = place + 200 * np.divide(direction, band.spacing.at(place[0]))
    return float(Geod(ellps="WGS84").inv(*band.grid.lonlat(*place), *band.grid.lonlat(*ahead))[0])


def _peaks(strip: Strip, top: int, bottom: int, side: int) -> NDArray[np.float32]:
    """For each block: its peak's line, pixel and power, the best 2 x 2 mean there, and the sea's power."""
    values, (height, width) = strip.values[top:bottom], strip.values.shape
    brightest = np.nan_to_num(np.fmax.reduce(values), nan=-np.inf)
    lefts = np.arange(0, width, side)
    columns = lefts + np.pad(brightest, (0, -width % side), "edge").reshape(-1, side).argmax(1)
    rows = top + (values[:, columns] == brightest[columns]).argmax(0)
    # Mirrored at the strip's edges, so that the peak is not counted twice.
    down, across = (
        np.abs(size - 1 - np.abs(size - 1 - np.abs(at + np.arange(-1, 2)[:, None]))) % size
        for at, size in ((rows, height), (columns, width))
    )
    around = np.nan_to_num(strip.power((down[:, None], across)))
    pairs = around[1:] + around[:-1]
    square = (pairs[:, 1:] + pairs[:, :-1]).max((0, 1)) / 4
    mean = strip.mean_power[top // strip.looks[0], lefts // strip.looks[1]]
    return np.stack([strip.top + rows, strip.left + columns, around[1, 1], square, mean]).astype(np.float32)


def _is_compact(scene: Scene, rows: NDArray[Any], columns: NDArray[Any]) -> Mask:
    """A ship ends within a ring around its peak. A rain cell or a front is still half as bright there."""
    from scipy.ndimage import map_coordinates

    pixel_m = np.divide(scene.spacing.at(scene.extent[0] / 2), scene.cell)
    radius_px, angles = max(_RING_M, _RING_PX * pixel_m.max()) / pixel_m, np.linspace(0, 2 * np.pi, 24, False)

    centres = np.stack([rows, columns]) * np.array(scene.cell)[:, None]
    circle = np.stack([np.sin(angles), np.cos(angles)]) * radius_px[:, None]

    def ring(scale: float) -> Plane:
        at = centres[..., None] + scale * circle[:, None] - 0.5
        amplitude, valid = (map_coordinates(image, at, order=0) for image in (scene.amplitude, scene.valid))
        return np.asarray(np.where(valid, amplitude, 0) ** 2)

    peak, sea = ring(0)[:, 0], np.quantile(ring(4), 0.75, axis=1)
    return np.asarray(ring(1).max(1) <= np.maximum(peak / 2, 2 * sea))


def _clutter_level(blocks: Plane) -> Plane:
    """The greatest of the medians nearby, so that clean sea beside a slick or a calm is no target."""
    from scipy.ndimage import maximum_filter

    medians = np.nan_to_num(block_quantile(blocks, _LEVEL_BLOCKS, 0.5))
    return spread(maximum_filter(medians, 3), _LEVEL_BLOCKS, blocks.shape)


def _above_clutter(maxima: Plane) -> Mask:
    relative = maxima / spread(block_quantile(maxima, _LEVEL_BLOCKS, 0.5), _LEVEL_BLOCKS, maxima.shape)
    quartiles = block_quantile(relative, _SCALE_BLOCKS, 0.75)
    # A window with little sea gives a poor estimate, so none may fall below the whole scene's.
    quartiles = np.fmax(quartiles, block_quantile(relative, (len(relative), relative.shape[1]), 0.75))
    scale = spread(quartiles - 1, _SCALE_BLOCKS, maxima.shape) / _QUARTILE_SCALES
    return np.asarray(maxima > _clutter_level(maxima) * (1 + _GUMBEL_SCALES * scale))
