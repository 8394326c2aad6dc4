"""The top folder's lists of scenes, findings and slicks: every scan in it, whichever call made it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import read_lines, write_lines
from seaglint.results import Cell
from seaglint.scanning.folder import FEATURES, FINDINGS, SCENES, SLICK_TABLE, SLICKS
from seaglint.scanning.record import FailedScene, ScanRecord, read_record
from seaglint.scanning.replace_files import writing_index
from seaglint.tables.read import read_table
from seaglint.tables.write import save_table

COLUMNS = (
    *("scene", "status", "path", "time", "polarisation", "units", "model", "tiles", "findings"),
    *("unknown_share", "judged_km2", "too_dark_km2", "too_masked_km2", "problem", "warnings", "alerts"),
    *("slicks", "confirmed", "dismissed", "unsure", "lookalikes", "not_assessed", "targets"),
    *("unknown_km2", "too_calm_km2", "too_rough_km2"),
)
SLICK_COLUMNS = (
    *("slick_id", "scene", "time", "lon", "lat", "area_km2", "length_km", "bearing_deg", "damping_db"),
    *("label", "confidence", "typicality", "grade", "unfamiliar", "wind_ms", "wind_source"),
    *("nearest_target_km", "nearest_target_lon", "nearest_target_lat"),
    *("nearest_platform_km", "nearest_platform", "origin"),
    *("review", "reviewed_label", "reviewer", "reviewed_at", "note"),
)
Line = tuple[dict[str, Any], str]


def write_index(out: Path, records: Sequence[ScanRecord | FailedScene]) -> None:
    """List this call's scenes in their order, after those of earlier calls."""
    with writing_index(out) as scratch:
        rows, findings, slicks = {}, list[Line](), list[Line]()
        for folder in sorted(out.iterdir()):
            if record := read_record(folder):
                found, outlined = read_lines(folder / FEATURES), read_lines(folder / SLICKS)
                rows[folder.name] = record.row() | _recounted(record, found, outlined)
                findings += found
                slicks += outlined
        paths = {record.input.path for record in records}
        asked = [rows.pop(record.scene, {}) or record.row() for record in records]
        failed = [row for row in _earlier_failures(out / SCENES) if row["path"] not in paths]
        write_lines(scratch / FINDINGS, (line for _, line in sorted(findings, key=_alerts_first)))
        write_lines(scratch / SLICKS, (line for _, line in slicks))
        save_table(scratch / SLICK_TABLE, SLICK_COLUMNS, [properties for properties, _ in slicks])
        save_table(scratch / SCENES, COLUMNS, [*rows.values(), *failed, *asked])


def _recounted(record: ScanRecord, findings: list[Line], slicks: list[Line]) -> dict[str, Cell]:
    """scan.json has the model's counts. These follow the verdicts."""
    if not record.counts:
        return {}
    row: dict[str, Cell] = {"findings": len(findings)}
    if record.settings.watch:
        row["alerts"] = sum(bool(properties.get("alert")) for properties, _ in findings)
    if slicks or record.has_outlines:
        reviews = Counter(properties.get("review") for properties, _ in slicks)
        row |= {"slicks": len(slicks) - reviews["lookalike"], "dismissed": reviews["lookalike"]}
        row |= {"confirmed": reviews["confirmed"], "unsure": reviews["unsure"]}
    return row


def _alerts_first(finding: Line) -> tuple[bool, float]:
    """The rest keep their order."""
    return (False, -(finding[0].get("alert_score") or 0)) if finding[0].get("alert") else (True, 0)


def _earlier_failures(path: Path) -> Iterator[dict[str, Cell]]:
    """A failed scene has no folder, so its row is its only record."""
    try:
        rows = [row for _, row in read_table(path, ("path", "status")).rows()]
    except SeaglintError:
        rows = []
    return (dict(row) for row in rows if row["status"] == "failed")
