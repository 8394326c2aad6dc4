"""Draw what a scan's page shows: the scene north up, its masks, and the tiles' pictures."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.prepare import picture
from seaglint.maps.geojson import OPENING, Feature
from seaglint.maps.north_up import NorthUp
from seaglint.reports.explanation import ExplanationView
from seaglint.reports.scan import Layer, MapTile, ScanMap, scan_page
from seaglint.scanning.folder import tiles_member
from seaglint.scanning.record import ScanRecord
from seaglint.scanning.result import ScanResult
from seaglint.scenes.multilook import block_sums
from seaglint.scenes.scene import Scene

MAP_PX = 800
SHEET_PIXELS = 5_000_000
"""Every tile can be cut from one picture of the scene, of at most this size."""
SHARP_PICTURES, SHARP_PX = 200, 240
"""So many findings also get a picture of their own, as the network saw them."""
_LAND = (190, 176, 140)
_MEDIAN_GREY = 125


def draw_page(
    result: ScanResult,
    view: NorthUp,
    record: ScanRecord,
    tiles: Sequence[Feature],
    features: Sequence[Feature],
    reasons: Mapping[str, ExplanationView],
) -> str:
    scene, view = result.scene, view.zoomed(math.ceil(MAP_PX / max(view.rows.shape)))
    # A JPEG's side ends at 65,500 pixels.
    step = math.ceil(max(math.sqrt(scene.amplitude.size / SHEET_PIXELS), max(scene.valid.shape) / 30_000))
    sheet = _sheet(scene, step)
    grey = view.warp(sheet, (scene.cell[0] / step, scene.cell[1] / step))
    overview, land = np.repeat((grey * view.warp(scene.sea))[..., None], 3, -1), view.warp(scene.land)
    overview[land] = grey[land, None] // 4 + np.array(_LAND, np.uint8) // 4 * 3

    order = {feature["properties"]["tile_id"]: rank for rank, feature in enumerate(features)}
    findings = sorted(filter(result.is_listed, result.tiles), key=lambda a: order.get(a.tile_id, len(order)))
    sharp = {a.tile_id: picture(scene.chip(a.tile), SHARP_PX) for a in findings[:SHARP_PICTURES]}
    boxes = np.reshape([(t.top, t.left, t.height, t.width) for t in scene.tiles], (-1, 4)).astype(float)
    corners = view.pixels(
        boxes[:, :1] + boxes[:, 2:3] * (0, 0, 1, 1), boxes[:, 1:2] + boxes[:, 3:] * (0, 1, 1, 0)
    )
    on_sheet = (boxes * np.tile(scene.cell, 2) / step).round(1)
    shown = [
        MapTile(result.code(one), outline, box, tile, sharp.get(one.tile_id))
        for one, tile, outline, box in zip(
            result.tiles, tiles, corners.round(1).tolist(), on_sheet.tolist(), strict=True
        )
    ]
    codes = view.warp(result.codes)
    layers = [
        Layer(code, name, colour, name in result.background, codes == code if unseen else None)
        for code, (name, colour) in enumerate(zip(result.legend, result.colours, strict=True), 1)
        for unseen in [code > len(result.classes) + 1]
    ]
    drawn = ScanMap(overview, codes > 0, view.pixel_m, sheet, layers, shown)
    findings_shown = [feature["properties"] for feature in features]
    return scan_page(record.as_json(), drawn, findings_shown, reasons, OPENING, tiles_member(record))


def _sheet(scene: Scene, step: int) -> NDArray[np.uint8]:
    """The scene reduced `step` times, with the sea's median at mid-grey."""
    sums = block_sums(scene.amplitude, step, step)
    rows, columns = (at * side // step for at, side in zip(np.nonzero(scene.sea), scene.cell, strict=True))
    median = float(np.median(sums[rows, columns])) if rows.size else 0
    return np.asarray(np.minimum(sums * (_MEDIAN_GREY / (median or 1)), 255), np.uint8)
