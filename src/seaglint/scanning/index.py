"""scenes.csv and findings.geojson: every scan in an output folder, whichever call made it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import OPENING, write_features
from seaglint.outputs import atomic_file
from seaglint.readers.table import read_table, write_table
from seaglint.results import Cell
from seaglint.scanning.folder import FEATURES, read_features
from seaglint.scanning.record import FailedScene, ScanRecord, read_record

SCENES, FINDINGS = "scenes.csv", "findings.geojson"
COLUMNS = (
    *("scene", "status", "path", "time", "polarisation", "units", "model", "tiles", "findings"),
    *("unknown_share", "judged_km2", "too_dark_km2", "too_masked_km2", "problem", "warnings", "alerts"),
)


def check_out(out: Path, overwrite: bool) -> None:
    """The two files are rebuilt on every call, so refuse any that are not as a scan left them."""
    for name, opening in ((SCENES, ",".join(COLUMNS) + "\n"), (FINDINGS, OPENING)):
        if not overwrite and (out / name).exists():
            with (out / name).open(encoding="utf-8", errors="replace") as file:
                if not opening.startswith(file.read(len(opening))):
                    raise SeaglintError(
                        f"{out / name} was edited, or is not a scan's. Move it, or add --overwrite."
                    )


def write_index(out: Path, records: Sequence[ScanRecord | FailedScene]) -> None:
    """List this call's scenes in their order, after those of earlier calls."""
    paths = {record.input.path for record in records}
    folders = sorted(out.iterdir() if out.is_dir() else [])
    held = {folder: record for folder in folders if (record := read_record(folder))}
    names, done = {r.scene for r in records}, {r.scene for r in records if r.status != "failed"}
    earlier = [r for r in held.values() if r.scene not in names or r.input.path not in paths]
    rows = [_row(record) for record in earlier if record.scene not in done]
    rows += [row for row in _earlier_failures(out / SCENES) if row["path"] not in paths]
    rows += map(_row, records)
    with atomic_file(out / FINDINGS) as scratch:
        found = (feature for folder in held for feature in read_features(folder / FEATURES) or [])
        write_features(scratch, sorted(found, key=_urgency))
    with atomic_file(out / SCENES) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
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


def _row(record: ScanRecord | FailedScene) -> dict[str, Cell]:
    row: dict[str, Cell] = record.model_dump(include={*COLUMNS} - {"model", "warnings"})
    row["path"] = record.input.path
    if isinstance(record, ScanRecord):
        row |= {"model": record.model.name, "warnings": " ".join(record.warnings)}
        if (counts := record.counts) and (areas := record.area_km2):
            row |= {"tiles": counts.tiles, "findings": counts.features, "alerts": counts.alert_features}
            row |= {"unknown_share": counts.unknown_share, **{f"{name}_km2": km2 for name, km2 in areas}}
    return {name: row.get(name) for name in COLUMNS}
