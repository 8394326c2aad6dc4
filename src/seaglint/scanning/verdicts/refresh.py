"""Bring a folder's maps up to date with its verdicts. After a kill, this goes on from where it stopped."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.filesystem import locked
from seaglint.maps.geojson import Feature, read_lines
from seaglint.output_folder import CHECKSUMS, LOCK
from seaglint.progress import log
from seaglint.scanning.folder import (
    CLASSES,
    FEATURES,
    LOOKALIKES,
    REPORT,
    SCENES,
    SLICK_TABLE,
    SLICKS,
    TARGETS,
    TILES,
    UNMATCHED,
)
from seaglint.scanning.index import write_index
from seaglint.scanning.pages.picture import PICTURE
from seaglint.scanning.record import RECORD, ScanRecord, read_record
from seaglint.scanning.verdicts.gis_edits import FIELDS
from seaglint.scanning.verdicts.parse import as_text
from seaglint.scanning.verdicts.reviewed import ReviewedScan, outlines_in, read_reviewed
from seaglint.scanning.verdicts.store import VERDICTS, VerdictStore, content_keys
from seaglint.tables.read import read_table

_READ = {RECORD, SLICKS, LOOKALIKES, TARGETS, TILES, FEATURES, UNMATCHED, CLASSES, PICTURE, REPORT}


def own_scans(maps: Path, only: str | None = None) -> dict[Path, ScanRecord]:
    """The scans in `maps`, or the one named, less any that a link would lead out of it."""
    root, found = os.path.realpath(maps) + os.sep, {}
    for name in sorted(os.listdir(maps) if maps.is_dir() else ()):  # noqa: PTH208 (names are faster)
        if only not in (None, name) or not (record := _record(folder := maps / name)):
            continue
        links: list[Any] = [folder, *(entry for entry in os.scandir(folder) if entry.name in _READ)]
        if all(os.path.realpath(link).startswith(root) for link in links if link.is_symlink()):
            found[folder] = record
    return found


def is_stale(folder: Path, record: ScanRecord, latest: Mapping[str, int]) -> bool:
    """Whether the files lack a verdict, or may hold one that was typed in. It reads none of them."""
    if record.last_verdict != max(latest.get(key, 0) for key in (folder.name, *content_keys(record))):
        return True
    for name in record.files.keys() & {SLICKS, LOOKALIKES, TILES}:
        with suppress(FileNotFoundError):
            stat = (folder / name).stat()
            # Filling in an empty field changes the size. Changing a verdict need not.
            newer = record.last_verdict and stat.st_mtime_ns > (folder / RECORD).stat().st_mtime_ns
            if stat.st_size != record.files[name] or newer:
                return True
    return False


def import_edits(folder: Path) -> ReviewedScan:
    """The scan with its verdicts, once those that were typed into its files are stored."""
    scan = read_reviewed(folder)
    if all(verdict.number for verdict in scan.verdicts):
        return scan
    with locked(folder.parent / f".{VERDICTS}.lock"):
        return _stored(read_reviewed(folder))


def import_all_edits(maps: Path) -> list[str]:
    """Store what was typed into any file, before a scan or a refresh replaces it. Gives the problems."""
    latest, problems, records = VerdictStore(maps).latest(), list[str](), own_scans(maps)
    typed = defaultdict(list)
    for path, row in _index_edits(maps):
        typed[row["properties"].get("scene")].append((path, row))
    for folder, record in records.items():
        with _collecting_problems(problems, folder):
            rows = _differing(typed[record.scene], folder)
            if rows or is_stale(folder, record, latest):
                scan = import_edits(folder)
                for path, row in rows:
                    scan = _stored(scan.adding(scan.edits_in(path, [row])))
    return problems


def refresh_scans(maps: Path) -> list[str]:
    """Rewrite the scenes' files that are behind. Gives the problems of those that could not be."""
    problems = import_all_edits(maps)
    latest = VerdictStore(maps).latest()
    for folder, record in own_scans(maps).items():
        if record.status == "done" and is_stale(folder, record, latest):
            from seaglint.scanning.verdicts.rewrite import rewrite

            with _collecting_problems(problems, folder), locked(maps / LOCK):
                if (scan := import_edits(folder)).verdicts:
                    rewrite(scan)
    return list(dict.fromkeys(problems))


def refresh(maps: Path) -> list[str]:
    """The scenes' files, and then the top folder's."""
    problems = refresh_scans(maps)
    listed = [maps / name for name in (SCENES, CHECKSUMS)]
    written = max((path.stat().st_mtime_ns for path in listed if path.exists()), default=0)
    edited = (path.stat().st_mtime_ns > written for name in (SLICKS, SLICK_TABLE) for path in maps.glob(name))
    if any(edited) or any(path.stat().st_mtime_ns >= written for path in maps.glob(f"*/{RECORD}")):
        write_index(maps, [])
        # Lists that did not change are not replaced, and would seem behind for ever.
        (maps / CHECKSUMS).touch()
    return problems


@contextmanager
def _collecting_problems(problems: list[str], folder: Path) -> Iterator[None]:
    """One damaged scan must not hold up the rest."""
    try:
        yield
    except (SeaglintError, OSError) as error:
        problems.append(str(error))
    except (KeyError, TypeError, ValueError) as error:
        problems.append(f"{folder} was edited in a way that cannot be read ({error!r}). Restore its files.")


def _record(folder: Path) -> ScanRecord | None:
    try:
        stat = (folder / RECORD).stat()
    except OSError:
        return None
    return _read_once(folder, stat.st_ino, stat.st_ctime_ns, stat.st_size)


@lru_cache(20_000)
def _read_once(folder: Path, *_version: int) -> ScanRecord | None:
    return read_record(folder)


def _stored(scan: ReviewedScan) -> ReviewedScan:
    store, name = VerdictStore(scan.folder.parent), scan.folder.name
    if store.add([(name, scan.record, verdict) for verdict in scan.verdicts if not verdict.number]):
        return replace(scan, verdicts=tuple(store.history(name, scan.record)))
    return scan


def _index_edits(maps: Path) -> Iterator[tuple[Path, Feature]]:
    """The rows of the top folder's slicks, where those files were saved since they were written."""
    written = (maps / CHECKSUMS).stat().st_mtime_ns if (maps / CHECKSUMS).exists() else 0
    for path in (maps / SLICKS, maps / SLICK_TABLE):
        if not path.is_file() or path.stat().st_mtime_ns <= written:
            continue
        try:
            if path.name == SLICKS:
                yield from ((path, feature) for feature in outlines_in(path))
            else:
                table = read_table(path, ("slick_id", "scene"), FIELDS)
                yield from ((path, {"properties": row}) for _, row in table.rows() if row["slick_id"])
        except SeaglintError as error:
            log.warning("%s", error)


def _differing(rows: list[tuple[Path, Feature]], folder: Path) -> list[tuple[Path, Feature]]:
    """Those that do not simply repeat the scene's own file."""

    def said(own: Mapping[str, object]) -> tuple[str, ...]:
        return tuple(as_text(own.get(name)) for name in ("slick_id", "review", "reviewed_label", "note"))

    held = {own.get("slick_id"): own for own, _ in read_lines(folder / SLICKS)} if rows else {}
    differing = []
    for path, row in rows:
        own = held.get(row["properties"].get("slick_id"), {})
        # A column that was deleted from the table clears nothing.
        row = {"properties": own | row["properties"]} if path.name == SLICK_TABLE else row
        if said(row["properties"]) != said(own):
            differing.append((path, row))
    return differing
