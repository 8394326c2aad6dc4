"""report.html: one scan on one read-only page, to share."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seaglint.archive.entries import CONFIRMED, LOOKALIKE, UNSURE
from seaglint.exports.coverage import NOT_MEASURED, area_seen, left_out, where_oil_could_not_show
from seaglint.exports.geojson import Feature
from seaglint.exports.layers import ScanLayers
from seaglint.exports.page_data import locator_paths, numbered, picture_layout, report_blocks, scene_data
from seaglint.findings.maps import MapLayers
from seaglint.findings.pixels import JpegBlocks
from seaglint.findings.record import Areas
from seaglint.reports.page import render

_STATES = {CONFIRMED: "Confirmed", LOOKALIKE: "Dismissed", UNSURE: "Unsure"}


def write_report(path: Path, layers: ScanLayers, maps: MapLayers, areas: Areas) -> None:
    scan, record, illustrations = layers.scan, layers.scan.record, layers.scan.result.illustrations
    blocks, locator = JpegBlocks(scan.pixels) if scan.pixels else None, illustrations.locator
    outlines = [slick.finding.outline for slick in scan.slicks] or [
        region.outline for region in layers.regions
    ]
    jpegs = {name: blocks.read(name) for name in report_blocks(blocks, maps, outlines)} if blocks else {}
    set_aside = _fields(layers.lookalikes)
    page = render(
        "scan/report.html",
        record=record,
        scene=scene_data(layers) | {"layout": picture_layout(record, maps, blocks)},
        blocks={name: f"data:image/jpeg;base64,{base64.b64encode(jpegs[name]).decode()}" for name in jpegs},
        slicks=sorted(_fields(layers.slicks), key=lambda slick: slick["review"] == LOOKALIKE),
        standing=len(scan.standing_slicks),
        not_assessed=[fields for fields in set_aside if not fields["assessed"] and not fields["review"]],
        unmatched=_fields(layers.unmatched),
        findings=_fields(numbered(layers.features)),
        alerts=sum(region.alerted for region in layers.regions),
        watched=(record.settings.watch or "").replace(";", " or "),
        reasons=illustrations.reasons,
        locator=locator and {"picture": locator.picture, "side_km": locator.side_m / 1000},
        locator_paths=locator and locator_paths(record, maps, locator.side_m),
        area_seen=area_seen(record, areas),
        left_out=list(left_out(record, areas)),
        unmeasured=any(NOT_MEASURED in reason for reason in left_out(record, areas)),
        hidden_from_oil=where_oil_could_not_show(areas),
        has_leads=bool(scan.leads.slicks),
        states=_STATES,
    )
    path.write_text(page, "utf-8", "backslashreplace")


def _fields(features: Iterable[Feature]) -> list[dict[str, Any]]:
    return [feature["properties"] for feature in features]
