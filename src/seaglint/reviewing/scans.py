"""The review page for a folder of maps: what its page asks for, and the verdicts that it gives."""

import io
import json
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import read_lines
from seaglint.reviewing.queue import Row, queue_rows
from seaglint.reviewing.requests import ChangesQuery, UndoRequest, VerdictRequest
from seaglint.reviewing.server import Site
from seaglint.reviewing.updater import Updater
from seaglint.scanning.folder import FEATURES, LOOKALIKES, SLICKS, TARGETS, TILES, UNMATCHED, read_features
from seaglint.scanning.pages.picture import LAYOUT, PICTURE
from seaglint.scanning.pages.report import scene_data
from seaglint.scanning.record import RECORD
from seaglint.scanning.verdicts.add import new_verdict
from seaglint.scanning.verdicts.parse import MAX_NOTE, id_of
from seaglint.scanning.verdicts.refresh import import_edits, is_stale, own_scans
from seaglint.scanning.verdicts.reviewed import ReviewedScan
from seaglint.scanning.verdicts.store import Verdict, VerdictStore, content_keys, in_force, timestamp

_FRESH_S = 5


class ScanReview:
    def __init__(self, maps: Path, only: str | None, reviewer: str, updater: Updater) -> None:
        self.maps, self.only, self.reviewer, self.updater = maps, only, reviewer, updater
        self.store, self._storing = VerdictStore(maps), threading.Lock()
        self._read = lru_cache(8)(lambda folder, _file_versions: import_edits(folder))
        self._picture = lru_cache(8)(lambda folder, _file_versions: _open_picture(folder))
        # Read while the browser starts.
        self._first_queue, self._started = [ThreadPoolExecutor(1).submit(self._queue)], time.monotonic()

    @property
    def site(self) -> Site:
        context = {"folder": self.only or self.maps.name, "reviewer": self.reviewer, "longest_note": MAX_NOTE}
        get = {name: getattr(self, name) for name in ("queue", "lookalikes", "changes", "scene", "block")}
        return Site("review/scans.html", lambda: context, get, {"verdict": self.verdict, "undo": self.undo})

    def queue(self, _: Mapping[str, Any]) -> dict[str, Any]:
        with suppress(IndexError):
            if time.monotonic() < self._started + _FRESH_S:
                return self._first_queue.pop().result()
        return self._queue()

    def lookalikes(self, _: Mapping[str, Any]) -> dict[str, Any]:
        return {"rows": [row for row in self._all_rows(self.store.latest()) if row["kind"] == "lookalike"]}

    def changes(self, query: Mapping[str, Any]) -> dict[str, Any]:
        since = ChangesQuery.model_validate(dict(query))
        latest, scans = self.store.latest(since.after), []
        for name in latest if since.rows else ():
            with suppress(SeaglintError):  # A key that names no folder.
                scans.append(self._scan(name))
        revision = max(latest.values(), default=since.after)
        return {**self._updates(*scans), "revision": revision, "problem": self.updater.problem}

    def scene(self, query: Mapping[str, Any]) -> dict[str, Any]:
        return self._data(self._scan(query.get("name", "")))

    def block(self, query: Mapping[str, Any]) -> bytes:
        archive = self._archive(self._folder(query.get("name", "")))
        with suppress(KeyError, BadZipFile):
            if archive:
                return archive.read(f"{query.get('block')}.jpg")
        raise SeaglintError("The scan's picture has no such block.")

    def verdict(self, body: Mapping[str, Any]) -> dict[str, Any]:
        given = VerdictRequest.model_validate(body)
        with self._storing:
            scan = self._scan(given.scene)
            if given.version != _version(scan):
                raise SeaglintError("The scene was scanned again meanwhile. Load the page again.")
            earlier = {id_of(one): one["geometry"] for one in scan.unmatched}
            outline = given.outline and {"type": "Polygon", "coordinates": [given.outline]}
            if geometry := outline or earlier.get(given.restore):
                feature = scan.drawn(geometry)
            elif given.id in scan.by_id:
                feature = scan.by_id[given.id]
                if given.seen != max((v.number for v in in_force(scan.history.get(given.id, []))), default=0):
                    return self._updates(scan)
            else:
                raise SeaglintError("The scene has no such slick or tile. Load the page again.")
            verdict = new_verdict(scan, feature, given.review, given.label, given.note, self.reviewer, "page")
            return self._add(scan, verdict)

    def undo(self, body: Mapping[str, Any]) -> dict[str, Any]:
        asked = UndoRequest.model_validate(body)
        with self._storing:
            scan = self._scan(asked.scene)
            for one in (one for one in scan.verdicts if one.number == asked.number and not one.undoes):
                undo = Verdict(one.subject, "", "", "", self.reviewer, timestamp(), "page", one.number)
                return self._add(scan, undo)
        raise SeaglintError("There is no such verdict to undo.")

    def _add(self, scan: ReviewedScan, verdict: Verdict) -> dict[str, Any]:
        number = self.store.add([(scan.folder.name, scan.record, verdict)])
        self.updater.wake()
        scan = scan.adding([replace(verdict, number=number)])
        owner = next(name for name, history in scan.history.items() if history[-1].number == number)
        return {**self._updates(scan), "number": number, "id": owner}

    def _updates(self, *scans: ReviewedScan) -> dict[str, Any]:
        changed = {scan.folder.name: self._data(scan) for scan in scans}
        return {"changed": changed, "rows": [row for scan in scans for row in _rows(scan)]}

    def _queue(self) -> dict[str, Any]:
        latest = self.store.latest()
        rows = [row for row in self._all_rows(latest, False) if row["kind"] != "lookalike"]
        return {"rows": rows, "revision": max(latest.values(), default=0), "reviewer": self.reviewer}

    def _all_rows(self, latest: Mapping[str, int], all_lookalikes: bool = True) -> list[Row]:
        """Read from the files, except where they are behind the verdicts."""
        rows = []
        for folder, record in own_scans(self.maps, self.only).items():
            if record.status != "done":
                continue
            with suppress(SeaglintError):  # The updater reports a damaged scan.
                if is_stale(folder, record, latest):
                    rows += _rows(self._scan(folder.name))
                    continue
                slicks, unmatched = (_properties(folder / name) for name in (SLICKS, UNMATCHED))
                wanted = all_lookalikes or (record.counts and record.counts.not_assessed)
                lookalikes = _properties(folder / LOOKALIKES) if wanted else []
                rows += queue_rows(folder.name, record, slicks, lookalikes, unmatched)
        return rows

    def _data(self, scan: ReviewedScan) -> dict[str, Any]:
        folder, archive = scan.folder, self._archive(scan.folder)
        layers = {
            SLICKS: scan.slicks,
            LOOKALIKES: scan.lookalikes,
            TILES: scan.tiles,
            UNMATCHED: scan.unmatched,
        }
        layers |= {name: read_features(folder / name) or [] for name in (FEATURES, TARGETS)}
        data = scene_data(scan.record, layers, json.loads(archive.read(LAYOUT)) if archive else None)
        history = {name: _entries(verdicts) for name, verdicts in scan.history.items()}
        return data | {"name": folder.name, "history": history, "version": _version(scan)}

    def _folder(self, name: str) -> Path:
        for folder in own_scans(self.maps, name) if name and self.only in (None, name) else ():
            return folder
        raise SeaglintError(f'This folder of maps has no scan "{name}".')

    def _scan(self, name: str) -> ReviewedScan:
        folder = self._folder(name)
        scan = self._read(folder, _file_versions(folder, RECORD, SLICKS, LOOKALIKES, TILES))
        verdicts = tuple(self.store.history(name, scan.record))
        return scan if len(verdicts) == len(scan.verdicts) else replace(scan, verdicts=verdicts)

    def _archive(self, folder: Path) -> ZipFile | None:
        return self._picture(folder, _file_versions(folder, PICTURE))


def _version(scan: ReviewedScan) -> str:
    """Tells one scan of a scene from the next."""
    record = scan.record
    return str(
        hash((content_keys(record)[0], record.seaglint, record.model.fingerprint, repr(record.settings)))
    )


def _open_picture(folder: Path) -> ZipFile | None:
    """In memory, so that no file is held open against a rescan."""
    from seaglint.scanning.pages.format1 import read_picture

    with suppress(BadZipFile):
        return ZipFile(io.BytesIO(read_picture(folder)))
    return None


def _file_versions(folder: Path, *names: str) -> tuple[tuple[int, int], ...]:
    stats = [(folder / name).stat() for name in names if (folder / name).exists()]
    return tuple((stat.st_mtime_ns, stat.st_size) for stat in stats)


def _properties(path: Path) -> list[dict[str, Any]]:
    return [properties for properties, _ in read_lines(path)]


def _rows(scan: ReviewedScan) -> list[Row]:
    layers = (
        [one["properties"] for one in layer] for layer in (scan.slicks, scan.lookalikes, scan.unmatched)
    )
    return queue_rows(scan.folder.name, scan.record, *layers)


def _entries(history: list[Verdict]) -> list[dict[str, Any]]:
    undone = {verdict.undoes for verdict in history}
    fields = ("number", "review", "reviewed_label", "note", "reviewer", "reviewed_at", "source")
    given = (verdict for verdict in history if not verdict.undoes)
    return [{name: getattr(one, name) for name in fields} | {"undone": one.number in undone} for one in given]
