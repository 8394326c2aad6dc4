"""A scene's output folder: whose it is, whether it is finished, and how it is replaced without loss."""

import json
import re
import shutil
from collections.abc import Callable, Container, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.outputs import atomic_file, atomic_files
from seaglint.progress import log
from seaglint.scanning.record import RECORD, FileRecord, Provenance, ScanRecord, read_record

TILES, FEATURES = "tiles.geojson", "features.geojson"
CLASSES, REPORT = "classes.tif", "report.html"
_REVIEWED = re.compile(rb'"reviewed_label"\s*:(?!\s*(null|""))', re.IGNORECASE)


def tiles_member(record: ScanRecord) -> dict[str, Any]:
    """What tiles.geojson carries along, so that its review can be cut as it was scanned, from anywhere."""
    return {"model": {"size_px": record.model.size_px}, "settings": record.settings.as_json()}


def read_features(path: Path) -> list[dict[str, Any]] | None:
    try:
        collection = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return collection.get("features") if isinstance(collection, dict) else None


def choose_folder(
    out: Path, names: Sequence[str], source: FileRecord, reserved: Container[Path] = ()
) -> Path:
    """The folder that holds this input's scan, or else the first that holds or awaits no other's."""
    records = {out / name: read_record(out / name) for name in names if out / name not in reserved}
    own = [folder for folder, record in records.items() if record and _is_of(record.input, source)]
    free = [folder for folder, record in records.items() if not record and not folder.is_file()]
    if not own + free:
        raise SeaglintError(f"{out / names[0]} belongs to another input. Choose another --out.")
    return (own + free)[0]


def finished(folder: Path, asked: Provenance) -> ScanRecord | None:
    """The record of this very job, if the folder holds all of it. Raises if it holds another job."""
    record = read_record(folder)
    if record is None:
        return None
    changes = {
        "another version of the input": not _same_stamp(record.input, asked.input),
        "another model": record.model.fingerprint != asked.model.fingerprint,
        "another format": record.format_version != asked.format_version,
        **{
            f"another --{name.replace('_', '-')}": getattr(record.settings, name) != value
            for name, value in asked.settings
        },
    }
    if changed := [what for what, differs in changes.items() if differs]:
        raise SeaglintError(
            f"{folder} holds a scan with {' and '.join(changed)}. Choose another --out, or add --overwrite."
        )
    # A GIS rewrites the GeoJSON that a user edits, so those files need only be whole.
    whole = all(read_features(folder / name) is not None for name in (TILES, FEATURES)) and all(
        (folder / name).is_file() and (folder / name).stat().st_size >= record.files[name]
        for name in record.files.keys() & {CLASSES, REPORT}
    )
    return record if whole else None


def replace_scan(folder: Path, write: Callable[[Path], ScanRecord]) -> ScanRecord:
    """Put what `write` writes in the place of any earlier scan, keeping the user's review."""
    for left_by_a_kill in folder.glob(".????????.partial"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with atomic_files(folder, last=RECORD) as scratch:
        record = write(scratch)
        _keep_review(folder)
        for name in (RECORD, CLASSES, f"{CLASSES}.aux.xml", REPORT):
            (folder / name).unlink(missing_ok=True)
    return record


def _keep_review(folder: Path) -> None:
    tiles = folder / TILES
    if not tiles.is_file() or not _REVIEWED.search(text := tiles.read_bytes()):
        return
    kept = next(path for n in count(1) if not (path := folder / f"tiles.reviewed-{n}.geojson").exists())
    with atomic_file(kept) as scratch:
        scratch.write_bytes(text)
    log.warning("%s held reviewed labels, and is kept as %s.", tiles, kept.name)


def _is_of(recorded: FileRecord, source: FileRecord) -> bool:
    moved = not Path(recorded.path).exists() and _same_stamp(recorded, source)
    return recorded.path == source.path or moved


def _same_stamp(one: FileRecord, other: FileRecord) -> bool:
    return (one.size, one.mtime_ns) == (other.size, other.mtime_ns)
