"""scenes.csv and findings.geojson: every scan in an output folder, whichever call made it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import write_features
from seaglint.readers.table import read_table, write_table
from seaglint.results import Cell
from seaglint.scanning.folder import FEATURES, FINDINGS, SCENES, read_features, writing_index
from seaglint.scanning.record import FailedScene, ScanRecord, read_record

COLUMNS = (
    *("scene", "status", "path", "time", "polarisation", "units", "model", "tiles", "findings"),
    *("unknown_share", "judged_km2", "too_dark_km2", "too_masked_km2", "problem", "warnings", "alerts"),
)


def write_index(out: Path, records: Sequence[ScanRecord | FailedScene]) -> None:
    """List this call's scenes in their order, after those of earlier calls."""
    with writing_index(out) as scratch:
        held = {folder: record for folder in sorted(out.iterdir()) if (record := read_record(folder))}
        names, paths = {record.scene for record in records}, {record.input.path for record in records}
        rows = [record.row() for record in held.values() if record.scene not in names]
        rows += [row for row in _earlier_failures(out / SCENES) if row["path"] not in paths]
        rows += [record.row() for record in records]
        found = (feature for folder in held for feature in read_features(folder / FEATURES) or [])
        write_features(scratch / FINDINGS, sorted(found, key=_urgency))
        with (scratch / SCENES).open("w", encoding="utf-8", newline="") as file:
            write_table(file, COLUMNS, rows)


def _urgency(feature: Mapping[str, Any]) -> tuple[bool, float]:
    """Alerts of all scenes first. The rest keep their order."""
    properties = feature.get("properties") or {}
    return (False, -(properties.get("alert_score") or 0)) if properties.get("alert") else (True, 0)


def _earlier_failures(path: Path) -> Iterator[dict[str, Cell]]:
    """A failed scene has no folder, so its row is its only record."""
    try:
        rows = [row for _, row in read_table(path, ("path", "status")).rows()]
    except SeaglintError:
        rows = []
    return (dict(row) for row in rows if row["status"] == "failed")
