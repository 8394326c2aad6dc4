"""Check and measure an outline that an analyst drew, from what a scan stored of its scene."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from seaglint.detection.slicks.damping import Damping, reach_px
from seaglint.detection.slicks.outlines import shape_of_polygon
from seaglint.detection.wind.field import wind_around
from seaglint.errors import UsageError
from seaglint.findings.geometry import Geometry, TangentPlane
from seaglint.findings.maps import WIND_STEP_MS, MapGrid, MapLayers, Surface, burnt
from seaglint.findings.measure import Surroundings
from seaglint.findings.pixels import read_amplitude
from seaglint.findings.result import ScanResult
from seaglint.findings.slick import Measures

MAX_DRAWN_KM = 1000
LEAST_SEA_SHARE = 0.5
_WATER = (Surface.SEA, Surface.LAND_BUFFER, Surface.OUTSIDE_BOX)


def valid_outline(polygon: Geometry) -> Geometry:
    """A drawn polygon, which may cross itself or 180°, as a valid outline."""
    plane = TangentPlane.at(polygon)
    flat = shapely.union_all([part for part in shapely.get_parts(plane.flattened([polygon])[0]) if part.area])
    if flat.area < 100 or np.ptp(np.reshape(flat.bounds, (2, 2)), 0).max() > MAX_DRAWN_KM * 1000:
        raise UsageError(f"The outline has no area, or is over {MAX_DRAWN_KM:,} km wide. Draw it again.")
    return plane.on_earth(flat)


def measure_drawn(polygon: Geometry, result: ScanResult, pixels: Path | None) -> Measures:
    """Raises a UsageError unless it lies mostly on the scene's sea. With no `pixels`, it has no damping."""
    outline, maps, processing = valid_outline(polygon), result.maps, result.record.processing
    if maps is None or processing is None:
        raise UsageError("This scan has no sea to draw on. Scan the scene again.")
    (on_map,) = maps.grid.to_pixels([outline])
    _refuse_unless_at_sea(on_map, maps)
    shape, wind_ms, findings = shape_of_polygon(outline), None, result.findings
    if maps.wind is not None:
        speed_ms = np.where(maps.wind > 0, maps.wind * np.float32(WIND_STEP_MS), np.float32(np.nan))
        cells = np.nonzero(burnt([on_map], maps.grid.shape, touched=True))
        wind_ms = wind_around(cells, speed_ms, (maps.grid.pixel_m, maps.grid.pixel_m))
    others = [feature.outline for feature in findings.dark_features]
    damping = _damping(shape, others, maps, pixels) if pixels else None
    surroundings = Surroundings(maps, findings.targets, findings.platforms, processing.wind_source)
    return surroundings.measure(shape, damping, wind_ms)


def _refuse_unless_at_sea(on_map: Geometry, maps: MapLayers) -> None:
    inside = on_map.intersection(shapely.box(0, 0, *maps.grid.shape[::-1]))
    under = maps.surface[burnt([inside], maps.grid.shape, touched=True)] if inside.area else np.zeros(1)
    if np.isin(under, _WATER).mean() * inside.area < LEAST_SEA_SHARE * on_map.area:
        where = (
            "on land" if np.mean(under == Surface.LAND) * inside.area > on_map.area / 4 else "off the scene"
        )
        raise UsageError(f"The outline lies mostly {where}. Draw it on the scene's sea.")


def _damping(shape: Measures, others: Sequence[Geometry], maps: MapLayers, pixels: Path) -> float | None:
    import rasterio

    with rasterio.open(pixels, driver="GTiff") as tiff:
        grid = MapGrid.of_raster(tiff)
    (slick,), reach = (
        grid.to_pixels([shape.outline]),
        reach_px(shape.area_m2 / max(shape.length_m, 1) / grid.pixel_m),
    )
    corners = np.reshape(slick.bounds, (2, 2))[:, ::-1] + [[-reach], [reach + 1]]
    (top, left), (bottom, right) = np.clip(corners, 0, grid.shape).astype(int).tolist()
    amplitude = read_amplitude(pixels, slice(top, bottom), slice(left, right))

    def mask(shapes: Sequence[Geometry]) -> np.ndarray:
        return burnt(shapely.transform(shapes, lambda xy: xy - (left, top)), amplitude.shape)

    factor = grid.shape[0] // maps.grid.shape[0]
    surface = maps.surface[np.ix_(np.arange(top, bottom) // factor, np.arange(left, right) // factor)]
    any_dark = mask([slick, *grid.to_pixels(others)])
    damping = Damping.of(amplitude, mask([slick]), np.isin(surface, _WATER), any_dark, reach)
    return damping.db if damping else None
