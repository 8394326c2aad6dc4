"""A scan as its pages get it, and report.html: one read-only file to share."""

import base64
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from seaglint.maps.colours import class_colours
from seaglint.maps.geojson import Feature
from seaglint.readers.geolocation import to_lonlat, to_vectors
from seaglint.reports.page import render
from seaglint.results import UNKNOWN
from seaglint.scanning.folder import FEATURES, LOOKALIKES, SLICKS, TARGETS, TILES, UNMATCHED
from seaglint.scanning.pages.picture import LAYOUT, REASONS, report_blocks
from seaglint.scanning.record import ScanRecord

Layers = Mapping[str, Sequence[Feature]]
"""A scan's GeoJSON, by file name."""
_STATES = {"confirmed": "Confirmed", "lookalike": "Dismissed", "unsure": "Unsure"}
_TILE_FIELDS = (
    *("tile_id", "lon", "lat", "label", "best_class", "alert", "confidence", "typicality"),
    *("problem", "label_note"),
    *("sigma0_db", "above_noise_db", "incidence", "sea_share"),
    *("reviewed_label", "final_label", "reviewer", "reviewed_at", "note"),
)


def legend_colours(record: ScanRecord, labels: Sequence[str]) -> dict[str, str]:
    """The colours of the model's classes and `unknown`, and of `labels` that analysts have added."""
    classes, background = record.model.classes, record.model.background
    named = [*classes, *(name for name in labels if name not in (*classes, UNKNOWN))]
    return dict(zip([*named, UNKNOWN], class_colours(named, background), strict=False))


def scene_data(record: ScanRecord, layers: Layers, layout: Mapping[str, Any] | None) -> dict[str, Any]:
    """What the pages' `Scene` is made from."""
    tiles = [
        {"geometry": tile["geometry"], "properties": {k: own[k] for k in _TILE_FIELDS if k in own}}
        for tile in layers[TILES]
        for own in [tile["properties"]]
    ]
    # The grid may reach far beyond the part that was scanned, so the tiles give the centre where they can.
    lons, lats = (
        [tile["properties"][axis] for tile in tiles] or (layout[axis] if layout else [0])
        for axis in ("lon", "lat")
    )
    source = record.input.as_json()
    added = sorted({finding["properties"]["label"] for finding in layers[FEATURES]})
    return {
        "name": record.scene,
        "time": record.time,
        "source": " ".join(filter(None, [source.get("mission"), source.get("mode"), record.polarisation])),
        "model": record.model.name,
        "warnings": record.warnings,
        "classes": record.model.classes,
        "background": record.model.background,
        "colours": legend_colours(record, added),
        "centre": np.array(to_lonlat(to_vectors(lons, lats).mean(0))).tolist(),
        "layout": layout,
        "outlined": record.has_outlines or bool(layers.get(SLICKS)),
        "tiles": tiles,
        "findings": layers[FEATURES],
        "slicks": layers.get(SLICKS, []),
        "lookalikes": layers.get(LOOKALIKES, []),
        "targets": [{"geometry": target["geometry"]} for target in layers.get(TARGETS, [])],
        "unmatched": layers.get(UNMATCHED, []),
    }


def write_report(path: Path, record: ScanRecord, layers: Layers, archive: ZipFile) -> None:
    """`archive` is the scan's picture.zip."""
    scene = scene_data(record, layers, json.loads(archive.read(LAYOUT)))
    slicks, lookalikes, findings, unmatched = (
        [feature["properties"] for feature in scene[name]]
        for name in ("slicks", "lookalikes", "findings", "unmatched")
    )
    blocks = report_blocks(archive, scene["slicks"] or scene["findings"])
    page = render(
        "scan/report.html",
        record=record,
        scene=scene,
        blocks={name: f"data:image/jpeg;base64,{base64.b64encode(b).decode()}" for name, b in blocks.items()},
        slicks=sorted(slicks, key=lambda slick: slick["review"] == "lookalike"),
        standing=sum(slick["review"] != "lookalike" for slick in slicks),
        not_assessed=sum(one.get("assessed") is False and not one["review"] for one in lookalikes),
        unmatched=unmatched,
        findings=findings,
        alerts=sum(bool(finding.get("alert")) for finding in findings),
        watched=(record.settings.watch or "").replace(";", " or "),
        reasons=json.loads(archive.read(REASONS)),
        states=_STATES,
    )
    path.write_text(page, "utf-8", "backslashreplace")
