"""The review page for a folder of maps: what its page asks for, and what it stores."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial, reduce
from typing import Any, TypeVar

import shapely

from seaglint.archive.archive import Archive
from seaglint.archive.editor import Editor
from seaglint.archive.entries import Review, Subject
from seaglint.archive.folder import PIXELS, RESULT, file_states
from seaglint.archive.labels import MAX_NOTE
from seaglint.archive.reviewed import ReviewedScan
from seaglint.errors import SeaglintError
from seaglint.exports.layers import ScanLayers
from seaglint.exports.lists import LOOKALIKE_QUEUE, QUEUE
from seaglint.exports.page_data import picture_layout, scene_data
from seaglint.exports.queue import lookalike_rows, queue_rows
from seaglint.findings.geometry import Geometry, TangentPlane
from seaglint.findings.pixels import JpegBlocks
from seaglint.findings.slick import Slick
from seaglint.reviewing.queue import ReviewQueue
from seaglint.reviewing.requests import (
    ChangesQuery,
    LeadRequest,
    NoteRequest,
    OutlineRequest,
    UndoRequest,
    VerdictRequest,
    Write,
)
from seaglint.reviewing.server import Site
from seaglint.reviewing.updater import Updater

W = TypeVar("W", bound=Write)
Reply = dict[str, Any]


class ScanReview:
    def __init__(self, archive: Archive, only: str | None, reviewer: str, updater: Updater) -> None:
        self.archive, self.only, self.reviewer, self.updater = archive, only, reviewer, updater
        self._result = lru_cache(8)(lambda name, _file_state: archive.result(name))
        self._blocks = lru_cache(8)(lambda path, _file_state: JpegBlocks(path))
        self._queue = ReviewQueue(archive, only, self._scan)
        # While the browser starts, this loads the libraries that showing any scene needs.
        threading.Thread(target=self._open_a_scene, daemon=True).start()

    @property
    def site(self) -> Site:
        folder = self.only or self.archive.maps.name
        context = {"folder": folder, "reviewer": self.reviewer, "longest_note": MAX_NOTE}
        get = {name: getattr(self, name) for name in ("queue", "lookalikes", "changes", "scene", "block")}
        post: dict[str, Any] = {
            "verdict": partial(self._write, VerdictRequest, _verdict),
            "note": partial(self._write, NoteRequest, _note),
            "outline": partial(self._write, OutlineRequest, _outline),
            "lead": partial(self._write, LeadRequest, _lead),
            "undo": partial(self._write, UndoRequest, _undo),
        }
        return Site("review/scans.html", lambda: context, get, post)

    def queue(self, _: Mapping[str, Any]) -> Reply:
        rows, change = self._queue.all_rows(QUEUE)
        return {"rows": rows, "change": change, "reviewer": self.reviewer}

    def lookalikes(self, _: Mapping[str, Any]) -> Reply:
        return {"rows": self._queue.all_rows(LOOKALIKE_QUEUE)[0]}

    def changes(self, query: Mapping[str, Any]) -> Reply:
        scenes, rows, change = self._queue.changes(ChangesQuery.model_validate(dict(query)).after)
        return {"scenes": scenes, "rows": rows, "change": change, "problem": self.updater.problem}

    def scene(self, query: Mapping[str, Any]) -> Reply:
        scan = self._scan(query.get("name", ""))
        maps = scan.result.maps
        return _data(scan) | {"layout": maps and picture_layout(scan.record, maps, self._picture(scan.name))}

    def block(self, query: Mapping[str, Any]) -> bytes:
        with suppress(LookupError, ValueError):
            if blocks := self._picture(query.get("name", "")):
                return blocks.read(query.get("block", ""))
        raise SeaglintError("The scan's picture has no such block.")

    def _write(self, kind: type[W], act: Callable[[Editor, W], str], body: Mapping[str, Any]) -> Reply:
        """`act` makes the entries, and gives the id of what they are about."""
        asked = kind.model_validate(body)
        with self.archive.journal.locked():
            scan = self._scan(asked.scene)
            if asked.version != _version(scan):
                raise SeaglintError("The scene was scanned again meanwhile. Look at it again.")
            subject_id = act(editor := Editor(scan, self.reviewer, "page"), asked)
            decides = any(entry.kind in ("verdict", "outline") for entry in editor.entries)
            conflict = decides and asked.seen.get(subject_id, "") != scan.review_of(subject_id).last_decision
            stored = [] if conflict else editor.entries
            self.archive.journal.append(stored)
        self.updater.wake()
        scan = scan.adding(stored)
        return {
            "id": subject_id,
            "conflict": conflict,
            "entries": [entry.id for entry in stored],
            "scene": _data(scan),
            "rows": [*queue_rows(scan), *lookalike_rows(scan)],
        }

    def _open_a_scene(self) -> None:
        with suppress(SeaglintError, OSError):
            self.scene({"name": self.only or next(iter(self.archive.scans), "")})

    def _scan(self, name: str) -> ReviewedScan:
        return self.archive.reviewed(name, self._result(name, self._file_state(name)))

    def _picture(self, name: str) -> JpegBlocks | None:
        file_state = self._file_state(name)
        return self._blocks(path, file_state) if (path := self.archive.pixels(name)) else None

    def _file_state(self, name: str) -> str:
        if name not in self._queue:
            raise SeaglintError(f'This folder of maps has no scan "{name}".')
        return file_states(self.archive.maps / name, [RESULT, PIXELS])


def _verdict(editor: Editor, asked: VerdictRequest) -> str:
    editor.give_verdict(_subject(editor.scan, asked.id), asked.review, asked.label)
    return asked.id


def _note(editor: Editor, asked: NoteRequest) -> str:
    editor.add_note(_subject(editor.scan, asked.id), asked.note)
    return asked.id


def _lead(editor: Editor, asked: LeadRequest) -> str:
    editor.decide_on_lead(_subject(editor.scan, asked.id), asked.lead, asked.review)
    return asked.id


def _outline(editor: Editor, asked: OutlineRequest) -> str:
    if asked.rings and asked.id:
        editor.correct_outline(_subject(editor.scan, asked.id), editor.measure(_polygon(asked.rings)))
        return asked.id
    earlier = {r.finding.id: r.finding.outline for r in editor.scan.earlier if isinstance(r.finding, Slick)}
    if not (asked.rings or asked.id in earlier):
        raise SeaglintError("The scene has no such earlier outline. Look at it again.")
    measures = editor.measure(_polygon(asked.rings) if asked.rings else earlier[asked.id])
    editor.draw(slick := editor.slick_under(measures), measures)
    return slick.id


def _undo(editor: Editor, asked: UndoRequest) -> str:
    entries = [entry for entry in editor.scan.entries if entry.id in asked.entries and entry.kind != "undo"]
    if len(entries) != len(set(asked.entries)):
        raise SeaglintError("There is no such entry to undo.")
    for entry in entries:
        editor.undo(entry)
    return editor.scan.owner_of(entries[0].id)


def _subject(scan: ReviewedScan, subject_id: str) -> Subject:
    if subject_id not in scan.subjects:
        raise SeaglintError("The scene has no such slick or tile. Look at it again.")
    return scan.subjects[subject_id]


def _polygon(rings: list[list[tuple[float, float]]]) -> Geometry:
    plane = TangentPlane(*rings[0][0])
    flat = reduce(shapely.symmetric_difference, plane.flattened([shapely.Polygon(ring) for ring in rings]))
    if not flat.area:
        raise SeaglintError("The outline has no area. Draw it again.")
    return plane.on_earth(shapely.union_all([part for part in shapely.get_parts(flat) if part.area]))


def _data(scan: ReviewedScan) -> Reply:
    return scene_data(ScanLayers(scan)) | {
        "version": _version(scan),
        "decisions": {name: review.last_decision for name, review in scan.reviews.items()},
        "history": {name: _history(review) for name, review in scan.reviews.items()},
    }


def _version(scan: ReviewedScan) -> str:
    """Tells one scan of a scene from the next."""
    return f"{scan.result.scanned_at}"


def _history(review: Review) -> list[dict[str, Any]]:
    fields = ("id", "kind", "review", "label", "note", "author", "time", "channel")
    in_force = {entry.id for entry in review.in_force}
    return [
        {name: getattr(entry, name) for name in fields}
        | {"undone": entry.id not in in_force, "lead": entry.lead and entry.lead.title}
        for entry in review.entries
        if entry.kind != "undo"
    ]
