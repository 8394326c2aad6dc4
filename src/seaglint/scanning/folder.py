"""A scene's output folder: whose it is, whether it is finished, and how it is replaced without loss."""

import json
import re
import shutil
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.outputs import atomic_file, atomic_files
from seaglint.progress import log

FORMAT_VERSION = 1
SUMMARY, TILES, FEATURES = "scan.json", "tiles.geojson", "features.geojson"
CLASSES, REPORT = "classes.tif", "report.html"
_REVIEWED = re.compile(rb'"reviewed_label"\s*:(?!\s*(null|""))', re.IGNORECASE)
_ESSENTIAL = {"format_version", "scene", "status", "input", "model", "settings", "files"}


def read_summary(folder: Path) -> dict[str, Any] | None:
    """The folder's scan.json, unless it is missing or cut short."""
    summary = _read_json(folder / SUMMARY)
    return summary if isinstance(summary, dict) and summary.keys() >= _ESSENTIAL else None


def scan_record(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What tiles.geojson carries along, so that its review can be cut as it was scanned, from anywhere."""
    return {"model": {"size_px": summary["model"]["size_px"]}, "settings": summary["settings"]}


def read_features(path: Path) -> list[dict[str, Any]] | None:
    collection = _read_json(path)
    return collection.get("features") if isinstance(collection, dict) else None


def choose_folder(
    out: Path, names: Sequence[str], source: Mapping[str, Any], promised: Container[Path] = ()
) -> Path:
    """The folder that holds this input's scan, or else the first that holds or awaits no other's."""
    summaries = {out / name: read_summary(out / name) for name in names if out / name not in promised}
    own = [folder for folder, summary in summaries.items() if summary and _is_of(summary["input"], source)]
    free = [folder for folder, summary in summaries.items() if not summary and not folder.is_file()]
    if not own + free:
        raise SeaglintError(f"{out / names[0]} belongs to another input. Choose another --out.")
    return (own + free)[0]


def finished(folder: Path, heading: Mapping[str, Any]) -> dict[str, Any] | None:
    """The summary of this very job, if the folder holds all of it. Raises if it holds another job."""
    summary = read_summary(folder)
    if summary is None:
        return None
    changes = {
        "another version of the input": any(
            summary["input"].get(key) != heading["input"][key] for key in ("size", "mtime_ns")
        ),
        "another model": summary["model"].get("fingerprint") != heading["model"]["fingerprint"],
        "another format": summary["format_version"] != heading["format_version"],
        **{
            f"another --{name.replace('_', '-')}": summary["settings"].get(name) != value
            for name, value in heading["settings"].items()
        },
    }
    if changed := [what for what, differs in changes.items() if differs]:
        raise SeaglintError(
            f"{folder} holds a scan with {' and '.join(changed)}. Choose another --out, or add --overwrite."
        )
    # A GIS rewrites the GeoJSON that a user edits, so those files need only be whole.
    whole = all(read_features(folder / name) is not None for name in (TILES, FEATURES)) and all(
        (folder / name).is_file() and (folder / name).stat().st_size >= summary["files"][name]
        for name in summary["files"].keys() & {CLASSES, REPORT}
    )
    return summary if whole else None


def replace_scan(folder: Path, write: Callable[[Path], None]) -> None:
    """Put what `write` writes in the place of any earlier scan, keeping the user's review."""
    for left_by_a_kill in folder.glob(".????????.partial"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with atomic_files(folder, last=SUMMARY) as scratch:
        write(scratch)
        _keep_review(folder)
        for name in (SUMMARY, CLASSES, f"{CLASSES}.aux.xml", REPORT):
            (folder / name).unlink(missing_ok=True)


def _keep_review(folder: Path) -> None:
    tiles = folder / TILES
    if not tiles.is_file() or not _REVIEWED.search(text := tiles.read_bytes()):
        return
    kept = next(path for n in count(1) if not (path := folder / f"tiles.reviewed-{n}.geojson").exists())
    with atomic_file(kept) as scratch:
        scratch.write_bytes(text)
    log.warning("%s held reviewed labels, and is kept as %s.", tiles, kept.name)


def _is_of(recorded: Mapping[str, Any], source: Mapping[str, Any]) -> bool:
    moved = not Path(recorded["path"]).exists() and all(
        recorded[k] == source[k] for k in ("size", "mtime_ns")
    )
    return recorded["path"] == source["path"] or moved


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
