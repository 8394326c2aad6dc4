"""A scan as the report and the review page get it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping

from seaglint.archive.known_faults import rescan_advice
from seaglint.archive.reviewed import ReviewedScan
from seaglint.exports.colours import class_colours
from seaglint.exports.geojson import Feature
from seaglint.exports.layers import ScanLayers
from seaglint.exports.leads import answer_of, lead_fields
from seaglint.findings.geometry import Geometry, TangentPlane
from seaglint.findings.maps import TOO_DARK, TOO_MASKED, MapLayers, Surface, Visibility
from seaglint.findings.pixels import BLOCK_PX, JpegBlocks
from seaglint.findings.record import ScanRecord
from seaglint.reports.page import picture

_TILE_FIELDS = (
    *("tile_id", "lon", "lat", "label", "best_class", "alert", "confidence", "typicality"),
    *("problem", "label_note", "screened", "sigma0_db", "above_noise_db", "incidence", "sea_share"),
    *("reviewed_label", "final_label", "reviewer", "reviewed_at", "note", "noted_by"),
)
_NODES = 9
_OVERVIEW_PIXELS, _DETAIL_BLOCKS, _MARGIN_PX = 7_000_000, 40, 150


def scene_data(layers: ScanLayers) -> dict[str, Any]:
    """What the pages' `Scene` is made from, less its picture's layout."""
    scan, record, maps = layers.scan, layers.scan.record, layers.scan.result.maps
    source, earlier = record.input.as_json(), [subject.finding.outline for subject in scan.earlier]
    area, box = record.settings.area, record.settings.bbox
    tiles = [
        {
            "geometry": tile["geometry"],
            "properties": {name: tile["properties"].get(name) for name in _TILE_FIELDS},
        }
        for tile in layers.tiles
    ]
    return {
        "name": scan.name,
        "time": record.time,
        "source": " ".join(filter(None, [source.get("mission"), source.get("mode"), record.polarisation])),
        "model": record.model.name,
        "warnings": list(filter(None, [record.problem, *record.warnings, rescan_advice(record)])),
        "classes": record.model.classes,
        "background": record.model.background,
        "colours": class_colours(record.model, (region.label for region in layers.regions)),
        "centre": maps.grid.centre if maps else [*shapely.get_coordinates(earlier).tolist(), (0, 0)][0],
        "footprint": record.footprint,
        "whole_footprint": record.whole_footprint,
        "bbox": area.outline if area else box and mapping(_box_outline(*box)),
        "outlined": record.has_outlines or bool(scan.slicks),
        "tiles": tiles,
        "findings": numbered(layers.features),
        "slicks": layers.slicks,
        "lookalikes": layers.lookalikes,
        "targets": [{"geometry": target["geometry"]} for target in layers.targets],
        "unmatched": layers.unmatched,
        "leads": {one.finding.id: _leads(scan, one.finding.id) for one in scan.standing_slicks},
    }


def _leads(scan: ReviewedScan, slick_id: str) -> dict[str, Any]:
    leads = [
        {**lead_fields(one), "key": one.lead.key, "title": one.lead.title, "track": one.lead.track}
        for one in scan.leads_of(slick_id)
    ]
    return {"answer": answer_of(scan, slick_id), "leads": leads}


def numbered(findings: Iterable[Feature]) -> list[Feature]:
    """With the id by which a page links to each."""
    return [
        one | {"properties": one["properties"] | {"finding_id": f"finding-{number}"}}
        for number, one in enumerate(findings, 1)
    ]


def picture_layout(record: ScanRecord, maps: MapLayers, blocks: JpegBlocks | None) -> dict[str, Any]:
    """Where the picture lies, and what each part of it is. With no `blocks`, it has no levels."""
    height, width = blocks.shapes[0] if blocks else maps.grid.shape
    grid = maps.grid.finer(factor := height // maps.grid.shape[0])
    rows, columns = np.linspace(0, height, _NODES), np.linspace(0, width, _NODES)
    lon, lat = grid.lonlat(*np.meshgrid(rows, columns, indexing="ij"))
    return {
        "height": height,
        "width": width,
        "block_px": BLOCK_PX,
        "levels": blocks.shapes if blocks else [],
        "pixel_m": grid.pixel_m,
        "cell": (factor, factor),
        "mask": picture(_mask(record, maps), lossless=True),
        "rows": rows.tolist(),
        "columns": columns.tolist(),
        "lon": lon.round(6).ravel().tolist(),
        "lat": lat.round(6).ravel().tolist(),
    }


def report_blocks(blocks: JpegBlocks, maps: MapLayers, outlines: Sequence[Geometry]) -> Iterator[str]:
    """The names of the blocks of the whole scene reduced, and of every pixel around the first `outlines`."""
    finest = max(math.ceil(math.log(math.prod(blocks.shapes[0]) / _OVERVIEW_PIXELS, 4)), 0)
    grid, detail = maps.grid.finer(blocks.shapes[0][0] // maps.grid.shape[0]), set[str]()
    for outline in outlines if finest else ():
        points = shapely.get_coordinates(outline)
        pixels = np.column_stack(grid.locate(*points[:: len(points) // 50 + 1].T))
        for margin in product((-_MARGIN_PX, _MARGIN_PX), repeat=2):
            detail |= {f"0/{row}_{column}" for row, column in (pixels + margin).astype(int) // BLOCK_PX}
        if len(detail) >= _DETAIL_BLOCKS:
            break
    for level in range(len(blocks.shapes)):
        yield from (name for name in blocks.names(level) if level >= finest or name in detail)


def locator_paths(record: ScanRecord, maps: MapLayers, side_m: float) -> dict[str, str]:
    """The part that was read and the whole scene, as SVG paths on a locator map of 100 units a side."""
    plane, paths = TangentPlane(*maps.grid.centre), {}
    for name, footprint in ("whole", record.whole_footprint), ("read", record.footprint):
        parts = shapely.get_parts(shapely.geometry.shape(footprint)) if footprint else ()
        rings = (plane.project(part.exterior.coords) * (100, -100) / side_m + 50 for part in parts)
        paths[name] = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ring) + "Z" for ring in rings)
    return paths


def _mask(record: ScanRecord, maps: MapLayers) -> Any:
    """Each cell's index in SURFACES of picture.js."""
    codes = {name: int(code) for code, name in record.legend.items()}
    surfaces = (Surface.NO_DATA, Surface.LAND, Surface.LAND_BUFFER, Surface.OUTSIDE_BOX)
    conditions = [maps.surface == surface for surface in surfaces]
    conditions += [maps.classes == codes.get(name, -1) for name in (TOO_MASKED, TOO_DARK)]
    if maps.visibility is not None:
        conditions += [maps.visibility == Visibility.TOO_CALM, maps.visibility == Visibility.TOO_ROUGH]
    return np.select(conditions, np.arange(len(conditions), dtype=np.uint8), np.uint8(8))


def _box_outline(west: float, south: float, east: float, north: float) -> Geometry:
    return shapely.segmentize(shapely.box(west, south, east + 360 * (east < west), north), 0.25)
