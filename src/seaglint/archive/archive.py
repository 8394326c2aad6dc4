"""One folder of maps: its scans, and its journal of what people said about them."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel

from seaglint.archive.cache import Cache
from seaglint.archive.entries import Entry
from seaglint.archive.folder import PIXELS, RECORD, RESULT, file_states, is_maps, is_scan, scan_folders
from seaglint.archive.journal import LEADS, Event, Journal
from seaglint.archive.results import Header, NewerFormat, read_header, read_result, write_result
from seaglint.archive.reviewed import ReviewedScan
from seaglint.errors import SeaglintError
from seaglint.filesystem import locked
from seaglint.findings.leads import SCENE_LEADS, SceneLeads
from seaglint.findings.record import InputRecord, ScanRecord
from seaglint.findings.result import ScanResult
from seaglint.findings.scene_id import SceneId
from seaglint.output_folder import LOCK
from seaglint.progress import log, track
from seaglint.scenes.box import Box

_LISTING = "listing 2"


class Listing(BaseModel):
    """The little of a scan that is needed to find it among a thousand."""

    name: str
    """Of its folder."""
    scene_id: SceneId
    products: list[str]
    input: InputRecord
    time: str | None
    extent: Box | str | None
    """The box or the area that was asked for."""
    scanned_at: float
    pixel_bytes: int
    file_state: str

    @classmethod
    def of(cls, name: str, header: Header, file_state: str) -> Self:
        record = header.record
        return cls(
            name=name,
            scene_id=record.scene_id,
            products=record.products,
            input=record.input,
            time=record.time,
            extent=record.settings.extent,
            scanned_at=header.scanned_at,
            pixel_bytes=header.pixel_bytes,
            file_state=file_state,
        )


class Archive:
    """Opening one migrates what is of an earlier format. If it is not `writable`, that is done in memory."""

    def __init__(self, maps: Path, writable: bool = True) -> None:
        self.maps, self.writable = maps, writable and (not maps.exists() or os.access(maps, os.W_OK))
        self.journal, self.cache = Journal(maps, self.writable), Cache(maps, self.writable)
        self.scans: dict[str, Listing] = {}
        """By the name of the folder, in order."""
        self.damaged: dict[str, str] = {}
        """For each folder whose scan cannot be read, why."""
        self._unmigrated: set[str] = set()
        cached = self.cache.read(_LISTING)
        self.scans = {name: Listing.model_validate(json.loads(text)) for name, text in cached.items()}
        self.reload()

    def reload(self) -> None:
        """Take in what other runs, or the user, have done to the folder meanwhile."""
        before, damaged = self.scans, {}
        names = sorted(os.listdir(self.maps)) if self.maps.is_dir() else []  # noqa: PTH208 (names are faster)
        states = {name: file_states(f"{self.maps}/{name}", [RESULT]) for name in names}
        scans = {
            name: before[name] for name in names if name in before and before[name].file_state == states[name]
        }
        unread = [name for name in names if name not in scans and is_scan(self.maps / name)]
        for name in track(unread, "Opening scans", len(unread)) if len(unread) > 1 else unread:
            try:
                scans[name] = self._listing(name, states[name])
            except NewerFormat:
                raise
            except SeaglintError as error:
                damaged[name] = str(error)
        new = {name: listing for name, listing in scans.items() if before.get(name) is not listing}
        self.cache.forget(before.keys() - scans.keys())
        self.cache.write({(_LISTING, name): json.dumps(new[name].model_dump()).encode() for name in new})
        self.scans, self.damaged = dict(sorted(scans.items())), damaged
        self.journal.migrate(self._format_2_entries)

    @property
    def listed(self) -> list[Listing]:
        """Each scan once: of a folder and its copy, the newer counts, or else the one of the scene's name."""
        ranked = sorted(self.scans.values(), key=lambda s: (s.scanned_at, s.name == s.scene_id.name))
        counted = {(scan.scene_id, scan.extent): scan.name for scan in ranked}
        return [self.scans[name] for name in sorted(counted.values())]

    def stamps(self, only: Collection[str] | None = None) -> dict[str, str]:
        """For each scan, or for `only` those, a text that changes with its result and its entries."""
        journal, names = self.journal.stamps(), self.scans if only is None else self.scans.keys() & only
        return {name: f"{_stamp(self.scans[name], journal)} {self._has_pixels(name)}" for name in names}

    def record(self, name: str) -> ScanRecord:
        if name not in self.scans:
            raise SeaglintError(
                self.damaged.get(name) or f"{self.maps / name} holds no scan. Scan the scene again."
            )
        return self.result(name).record if name in self._unmigrated else read_header(self.maps / name).record

    def result(self, name: str) -> ScanResult:
        if name in self._unmigrated:
            from seaglint.archive.migrations.scans import migrated

            return migrated(self.maps / name, with_pixels=False)[0]
        return read_result(self.maps / name)

    def reviewed(self, name: str, result: ScanResult | None = None) -> ReviewedScan:
        """A scan with every entry on it. Give its `result` if that was read already."""
        result = result or self.result(name)
        entries = self.journal.entries(result.record.products, result.record.scene_id)
        stored, leads = self.journal.last_event(LEADS, result.record.scene), SceneLeads()
        if stored and stored.content["product"] in result.record.products:
            leads = SCENE_LEADS.validate_python(stored.content["leads"])
        return ReviewedScan(name, result, tuple(entries), self.pixels(name), leads)

    def store_leads(self, scan: ReviewedScan, leads: SceneLeads) -> None:
        content = {"product": scan.record.products[0], "leads": SCENE_LEADS.dump_python(leads)}
        self.journal.add_events(Event(LEADS, scan.record.scene, content))

    def has_entries(self, name: str) -> bool:
        return bool(self.journal.entries(self.scans[name].products, self.scans[name].scene_id))

    def pixels(self, name: str) -> Path | None:
        """The scan's pixels.tif, if it is whole."""
        return self.maps / name / PIXELS if self._has_pixels(name) else None

    def is_linked_out(self, name: str) -> bool:
        """Whether a link leads out of the folder of maps. Such a scan is neither written to nor served."""
        links = filter(
            os.path.islink, (f"{self.maps}/{name}{file}" for file in ("", f"/{RESULT}", f"/{PIXELS}"))
        )
        return any(not Path(link).resolve().is_relative_to(self.maps.resolve()) for link in links)

    def store(self, name: str, result: ScanResult, pixels: bytes | None) -> None:
        """Put a result in the place of any that the folder held."""
        for left_by_a_kill in (self.maps / name).glob(".*.partial.*"):
            left_by_a_kill.unlink()
        write_result(self.maps / name, result, pixels)
        self.reload()

    def _has_pixels(self, name: str) -> bool:
        with suppress(OSError, KeyError):
            size = os.stat(f"{self.maps}/{name}/{PIXELS}").st_size  # noqa: PTH116 (faster over many scans)
            return size == self.scans[name].pixel_bytes
        return False

    def _listing(self, name: str, file_state: str) -> Listing:
        folder = self.maps / name
        if file_state:
            self._unmigrated.discard(name)
            return Listing.of(name, read_header(folder), file_state)
        from seaglint.archive.migrations.scans import adopt_exports, migrated

        if not self.writable or self.is_linked_out(name):
            result, _ = migrated(folder, with_pixels=False)
            self._unmigrated.add(name)
            return Listing.of(name, Header(result.record, result.scanned_at, 0), "not migrated")
        with locked(self.maps / LOCK):
            if not (folder / RESULT).exists() and (folder / RECORD).exists():
                result, pixels = migrated(folder, with_pixels=True)
                self.journal.migrate(self._format_2_entries)
                adopt_exports(folder, self.journal)
                write_result(folder, result, pixels)
                log.info("%s is now stored in this release's format.", folder)
        return Listing.of(name, read_header(folder), file_states(folder, [RESULT]))

    def _format_2_entries(self, database: sqlite3.Connection) -> Iterable[Entry]:
        from seaglint.archive.migrations.verdicts import format_2_entries

        return format_2_entries(database, self.maps)


class FoundScans(NamedTuple):
    archive: Archive
    names: list[str]
    """The folders that were asked for, whether or not their scans can be read."""


def find_scans(tops: Iterable[Path]) -> list[FoundScans]:
    """The scans in or below some folders, by their archives. Nothing is written beside a stray scan."""
    names: dict[Path, dict[str, None]] = {}
    spelled: dict[Path, Path] = {}
    given = set()
    for top in tops:
        given.add(top.resolve())
        for folder in scan_folders(top):
            real = folder.resolve()
            names.setdefault(real.parent, {})[real.name] = None
            spelled.setdefault(
                real.parent, folder.parent if folder.parent.resolve() == real.parent else real.parent
            )
    return [
        FoundScans(Archive(spelled[maps], maps in given or is_maps(maps)), list(names[maps]))
        for maps in names
    ]


def _stamp(scan: Listing, journal: Mapping[str | tuple[str, str], int]) -> str:
    keys: list[str | tuple[str, str]] = [(product, scan.scene_id.part) for product in scan.products]
    return f"{scan.scanned_at} {[journal.get(key, 0) for key in (*keys, scan.scene_id.name)]}"
