"""Draw what a scan's page shows: the scene north up, its masks, and the tiles' pictures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.prepare import picture
from seaglint.reports.scan import Layer, MapTile, ScanMap, scan_page
from seaglint.scenes.average import block_sums
from seaglint.scenes.classmap import colours
from seaglint.scenes.geojson import Feature
from seaglint.scenes.northup import NorthUp
from seaglint.scenes.scene import Scene
from seaglint.scenes.survey import Survey

SHEET_PIXELS = 5_000_000
"""Every tile can be cut from one picture of the scene, of at most this size."""
SHARP_PICTURES, SHARP_PX = 200, 240
"""So many findings also get a picture of their own, as the network saw them."""
_LAND = (190, 176, 140)
_MEDIAN_GREY = 125


def draw_page(
    survey: Survey,
    view: NorthUp,
    summary: Mapping[str, Any],
    tiles: Sequence[Feature],
    features: Sequence[Feature],
) -> str:
    scene = survey.scene
    # A JPEG's side ends at 65,500 pixels.
    step = math.ceil(max(math.sqrt(scene.amplitude.size / SHEET_PIXELS), max(scene.valid.shape) / 30_000))
    reduced, cells = _means(scene, step, step), _means(scene, *scene.cell)
    gain = _MEDIAN_GREY / (float(np.median(cells[scene.sea])) or 1) if scene.sea.any() else 1
    overview = np.repeat(_grey(cells * gain)[..., None], 3, -1)
    overview[scene.land] = overview[scene.land] // 4 + np.array(_LAND, np.uint8) // 4 * 3
    no_data = ~scene.land & ~scene.sea
    overview[no_data] = 0

    known = {feature["properties"]["tile_id"] for feature in features}
    findings = sorted(filter(survey.is_finding, survey.answers), key=lambda a: a.tile_id not in known)
    sharp = {a.tile_id: picture(scene.chip(a.tile), SHARP_PX) for a in findings[:SHARP_PICTURES]}
    boxes = np.reshape([(t.top, t.left, t.height, t.width) for t in scene.tiles], (-1, 4)).astype(float)
    corners = view.pixels(
        boxes[:, :1] + boxes[:, 2:3] * (0, 0, 1, 1), boxes[:, 1:2] + boxes[:, 3:] * (0, 1, 1, 0)
    )
    on_sheet = (boxes * np.tile(scene.cell, 2) / step).round(1)
    shown = [
        MapTile(survey.code(answer), outline, box, tile["properties"], sharp.get(answer.tile_id))
        for answer, tile, outline, box in zip(
            survey.answers, tiles, corners.round(1).tolist(), on_sheet.tolist(), strict=True
        )
    ]
    codes = view.warp(survey.codes)
    layers = [
        Layer(code, name, colour, name in survey.background, codes == code if unseen else None)
        for code, (name, colour) in enumerate(zip(survey.legend, colours(survey), strict=True), 1)
        for unseen in [code > len(survey.classes) + 1]
    ]
    drawn = ScanMap(view.warp(overview), codes > 0, view.pixel_m, _grey(reduced * gain), layers, shown)
    return scan_page(summary, drawn, [feature["properties"] for feature in features])


def _means(scene: Scene, down: int, across: int) -> NDArray[np.float32]:
    return block_sums(scene.amplitude, down, across) / np.float32(down * across)


def _grey(levels: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.minimum(levels, 255).astype(np.uint8)
