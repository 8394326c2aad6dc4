"""The files of a scan's output folder: their names, and finding and reading them."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seaglint.errors import UsageError
from seaglint.scanning.record import RECORD, ScanRecord

TILES, FEATURES = "tiles.geojson", "features.geojson"
SLICKS, LOOKALIKES, TARGETS = "slicks.geojson", "lookalikes.geojson", "targets.geojson"
UNMATCHED = "unmatched.geojson"
CLASSES, VISIBILITY, REPORT = "classes.tif", "visibility.tif", "report.html"
FINDINGS, SLICK_TABLE, SCENES = "findings.geojson", "slicks.csv", "scenes.csv"
INDEX_FILES = (FINDINGS, SLICKS, SLICK_TABLE, SCENES)
"""Those of the top folder, over all scenes."""


def tiles_member(record: ScanRecord) -> dict[str, Any]:
    """What tiles.geojson carries along, so that its review can be cut as it was scanned, from anywhere."""
    return {"model": {"size_px": record.model.size_px}, "settings": record.settings.as_json()}


def read_features(path: Path) -> list[dict[str, Any]] | None:
    try:
        collection = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return collection.get("features") if isinstance(collection, dict) else None


def scan_folders(maps: Iterable[Path]) -> list[Path]:
    """Every scene's folder in or below `maps`, whole or not."""
    found: dict[Path, Path] = {}
    for top in maps:
        folders = []
        for folder, below, files in os.walk(top):
            is_scan = RECORD in files or {TILES, CLASSES} <= set(files)
            folders += [Path(folder)] * is_scan
            below[:] = [] if is_scan else sorted(name for name in below if not name.startswith("."))
            links = (Path(folder, name) for name in below)
            folders += [link for link in links if link.is_symlink() and (link / RECORD).exists()]
        if not folders:
            raise UsageError(f"{top}: no scan is in or below it. Give the --out folder of `seaglint scan`.")
        found |= {folder.resolve(): folder for folder in folders}
    return list(found.values())


def is_whole(folder: Path, record: ScanRecord) -> bool:
    """A GIS rewrites the files that a user edits, so GeoJSON need only parse, and the legend may be gone."""
    for name, size in record.files.items():
        path = folder / name
        if name.endswith(".aux.xml") or (path.is_file() and path.stat().st_size >= size):
            continue
        if path.suffix != ".geojson" or read_features(path) is None:
            return False
    return True
