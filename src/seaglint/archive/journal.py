"""verdicts.sqlite: all that people and later stages added to a folder's scans. It only grows."""

import json
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from seaglint.archive.entries import ENTRY, Entry
from seaglint.archive.folder import JOURNAL
from seaglint.errors import SeaglintError
from seaglint.filesystem import locked
from seaglint.findings.record import FORMAT_VERSION, FailedScene
from seaglint.findings.scene_id import SceneId

# Names and paths are stored as JSON, since a file's name need not be valid Unicode.
_SCHEMA = (
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        product TEXT NOT NULL, part TEXT NOT NULL, scene TEXT NOT NULL,
        entry TEXT NOT NULL)""",
    "CREATE INDEX entries_by_product ON entries (product, part, scene, id)",
    "CREATE INDEX entries_by_scene ON entries (scene)",
    "CREATE TABLE imported_files (sha256 TEXT PRIMARY KEY)",
    # An attempt with no failure closes the earlier ones of its input.
    """CREATE TABLE attempts (
        number INTEGER PRIMARY KEY, input TEXT NOT NULL, time REAL NOT NULL, failure TEXT)""",
)
_EVENTS = (
    """CREATE TABLE IF NOT EXISTS events (
        number INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL,
        time REAL NOT NULL, content TEXT NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS events_by_key ON events (kind, key, number, time)",
)
LEADS = "leads"
"""The kind of event that holds what `sources` found, under the name of a scene."""
Convert = Callable[[sqlite3.Connection], Iterable[Entry]]


class Event(NamedTuple):
    """What a later stage did, such as sending a message."""

    kind: str
    key: str
    content: Any = None
    """Anything that JSON can hold."""
    time: float = 0
    """In seconds since 1970. It is set when the event is stored."""


class Journal:
    """If it is not `writable`, it works on a copy in memory."""

    def __init__(self, maps: Path, writable: bool = True) -> None:
        self.path, self._copy = maps / JOURNAL, None
        if not writable:
            copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            if self.path.exists():
                with self._connection() as stored:
                    stored.backup(copy)
            self._copy = copy

    def locked(self) -> AbstractContextManager[None]:
        """Held from reading a history to appending to it, so that no other writer comes between."""
        return nullcontext() if self._copy else locked(self.path.with_name(f".{JOURNAL}.lock"))

    def entries(self, products: Sequence[str], scene: SceneId) -> list[Entry]:
        """Those on that part of any of these products, and those on any scene of that name."""
        marks = ", ".join("?" * len(products))
        query = f"SELECT entry FROM entries WHERE product IN ({marks}) AND part = ? OR scene = ?"
        return self._entries(query, *products, json.dumps(scene.part), json.dumps(scene.name))

    def entries_of_product(self, product: str) -> list[Entry]:
        return self._entries("SELECT entry FROM entries WHERE product = ?", product)

    def ids(self) -> set[str]:
        return {name for (name,) in self._select("SELECT id FROM entries")}

    def lacking(self, ids: Sequence[str]) -> set[str]:
        """Those of `ids` that no entry has."""
        query = "SELECT id FROM entries WHERE id IN (SELECT value FROM json_each(?))"
        return set(ids) - {name for (name,) in self._select(query, json.dumps(ids))}

    def last_id(self) -> str:
        rows = self._select("SELECT id FROM entries ORDER BY number DESC LIMIT 1")
        return str(rows[0][0]) if rows else ""

    def stamps(self) -> dict[str | tuple[str, str], int]:
        """A checksum of the entries and leads under each scene's name, and under each product and part."""
        stamps = defaultdict[str | tuple[str, str], int](int)
        query = "SELECT product, part, scene, group_concat(id) FROM entries GROUP BY product, part, scene"
        for product, part, scene, ids in self._select(query):
            for key in ((product, json.loads(part)), json.loads(scene)):
                stamps[key] += zlib.crc32(ids.encode())
        if self._has_events():
            for scene, when in self._select(
                "SELECT key, max(time) FROM events WHERE kind = ? GROUP BY key", LEADS
            ):
                stamps[json.loads(scene)] += zlib.crc32(repr(when).encode())
        return dict(stamps)

    def append(self, entries: Sequence[Entry]) -> None:
        """Store all or none. An entry that is there already is passed over."""
        if entries:
            with self._transaction() as database:
                _insert(database, entries)

    def was_imported(self, sha256: str) -> bool:
        return bool(self._select("SELECT 1 FROM imported_files WHERE sha256 = ?", sha256))

    def mark_imported(self, sha256: str) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO imported_files VALUES (?)", [sha256])

    def failures(self) -> list[tuple[float, FailedScene]]:
        """The inputs whose last attempt failed, each with its time."""
        rows = self._select("SELECT time, failure, max(number) FROM attempts GROUP BY input ORDER BY time")
        return [
            (when, FailedScene.model_validate(json.loads(failure))) for when, failure, _ in rows if failure
        ]

    def add_attempt(
        self, path: str, part: str, failure: FailedScene | None, when: float | None = None
    ) -> None:
        """A success is stored only where it follows a failure."""
        key, text = json.dumps([path, part]), failure and json.dumps(failure.as_json())
        last = self._select("SELECT failure FROM attempts WHERE input = ? ORDER BY number DESC LIMIT 1", key)
        if failure or (last and last[0][0]):
            with self._transaction() as database:
                database.execute(
                    "INSERT INTO attempts VALUES (NULL, ?, ?, ?)", [key, when or time.time(), text]
                )

    def add_events(self, *events: Event) -> None:
        """Store all or none."""
        rows = [(one.kind, json.dumps(one.key), time.time(), json.dumps(one.content)) for one in events]
        with self._transaction() as database:
            for statement in _EVENTS:
                database.execute(statement)
            database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def events(self, kind: str, key: str | None = None, since: float = 0) -> list[Event]:
        """In the order in which they were stored."""
        keys = [] if key is None else [json.dumps(key)]
        return self._events(
            f"kind = ? AND time > ? {'AND key = ?' * len(keys)} ORDER BY number", kind, since, *keys
        )

    def last_event(self, kind: str, key: str = "") -> Event | None:
        found = self._events("kind = ? AND key = ? ORDER BY number DESC LIMIT 1", kind, json.dumps(key))
        return found[0] if found else None

    def has_leads(self) -> bool:
        return self._has_events() and bool(self._select("SELECT 1 FROM events WHERE kind = ? LIMIT 1", LEADS))

    def open_events(self, kind: str, closing_kind: str) -> list[Event]:
        """Those whose key has no event of `closing_kind`."""
        closed = "SELECT key FROM events WHERE kind = ?"
        return self._events(f"kind = ? AND key NOT IN ({closed}) ORDER BY number", kind, closing_kind)

    def migrate(self, convert: Convert) -> None:
        """Give the rows of format 2 their entries, once. Its table stays as it is."""
        if self.path.exists():
            with self._connection() as database:
                old = _version(database, self.path) < FORMAT_VERSION and _has_format_2(database)
            if old:
                with self._transaction(migrating=True) as database:
                    _insert(database, list(convert(database)))

    def _entries(self, query: str, *values: object) -> list[Entry]:
        return [ENTRY.validate_python(json.loads(text)) for (text,) in self._select(query, *values)]

    def _has_events(self) -> bool:
        return bool(self._select("SELECT 1 FROM sqlite_master WHERE name = 'events'"))

    def _events(self, condition: str, *values: object) -> list[Event]:
        if not self._has_events():
            return []
        rows = self._select(f"SELECT kind, key, content, time FROM events WHERE {condition}", *values)
        return [Event(kind, json.loads(key), json.loads(content), when) for kind, key, content, when in rows]

    def _select(self, query: str, *values: object) -> list[Any]:
        if not (self._copy or self.path.exists()):
            return []
        with self._connection() as database:
            made = _version(database, self.path) == FORMAT_VERSION
            return database.execute(query, values).fetchall() if made else []

    @contextmanager
    def _transaction(self, migrating: bool = False) -> Iterator[sqlite3.Connection]:
        if not self._copy:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._connection() as database, database:
            database.execute("BEGIN IMMEDIATE")
            if _version(database, self.path) < FORMAT_VERSION:
                if _has_format_2(database) and not migrating:
                    raise SeaglintError(f"{self.path} was replaced by an older one meanwhile. Try again.")
                for statement in (*_SCHEMA, f"PRAGMA user_version = {FORMAT_VERSION}"):
                    database.execute(statement)
            yield database

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._copy:
                yield self._copy
            else:
                with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                    yield database
        except sqlite3.Error as error:
            raise SeaglintError(
                f"{self.path}: {error}. Check the permissions and the free space. If it is damaged, move it "
                "away: the verdicts are then read back from each scene's reviews.json."
            ) from error


def _version(database: sqlite3.Connection, path: Path) -> int:
    if (version := int(database.execute("PRAGMA user_version").fetchone()[0])) > FORMAT_VERSION:
        raise SeaglintError(f"{path} is from a newer Seaglint. Upgrade to open it.")
    return version


def _has_format_2(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'verdicts'").fetchone())


def _insert(database: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    rows = [
        (e.id, e.scene.product, *map(json.dumps, (e.scene.part, e.scene.name, ENTRY.dump_python(e))))
        for e in entries
    ]
    database.executemany("INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", rows)
