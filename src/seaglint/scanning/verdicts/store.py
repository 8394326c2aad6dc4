"""verdicts.sqlite: every verdict that was given in a folder of maps. Rows are only ever added."""

import getpass
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import Feature
from seaglint.scanning.record import ScanRecord

VERDICTS = "verdicts.sqlite"
CONFIRMED, LOOKALIKE, UNSURE = "confirmed", "lookalike", "unsure"
Source = Literal["page", "script", "gis"]
_SCHEMA = """
CREATE TABLE IF NOT EXISTS verdicts (
    number INTEGER PRIMARY KEY,
    content TEXT NOT NULL,     -- the scene's checksum
    scene TEXT NOT NULL,       -- its folder's name, as JSON
    subject TEXT NOT NULL,     -- the slick or tile that was reviewed, as a GeoJSON feature
    review TEXT NOT NULL, reviewed_label TEXT NOT NULL, note TEXT NOT NULL,
    reviewer TEXT NOT NULL, reviewed_at TEXT NOT NULL, source TEXT NOT NULL,
    undoes INTEGER             -- the number of a verdict that this row withdraws
);
CREATE INDEX IF NOT EXISTS by_content ON verdicts (content);
CREATE INDEX IF NOT EXISTS by_scene ON verdicts (scene);
"""


@dataclass(frozen=True)
class Verdict:
    subject: Feature
    """The outline that was reviewed, with its id and measures."""
    review: str
    reviewed_label: str
    note: str
    reviewer: str
    reviewed_at: str
    source: Source
    undoes: int | None = None
    number: int = 0
    """Its position in the folder's history, once it is stored."""
    content: str = ""

    @property
    def decision(self) -> tuple[str, str, str]:
        return self.review, self.reviewed_label, self.note


def in_force(history: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that were not undone."""
    undone = {verdict.undoes for verdict in history}
    return [verdict for verdict in history if not verdict.undoes and verdict.number not in undone]


def current_verdict(history: Sequence[Verdict]) -> Verdict | None:
    """The last of them, unless it is blank."""
    return next((last for last in in_force(history)[-1:] if any(last.decision)), None)


def timestamp(time: datetime | None = None) -> str:
    return f"{(time or datetime.now(UTC)).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"


def content_keys(record: ScanRecord) -> list[str]:
    """What identifies a scan's scene. Format 1 has no checksum, so the file's name, size and time do too."""
    file_key = json.dumps([record.scene, record.input.size, record.input.mtime_ns])
    return [checksum, file_key] if (checksum := record.input.checksum) else [file_key]


@dataclass(frozen=True)
class VerdictStore:
    maps: Path

    def history(self, name: str, record: ScanRecord) -> list[Verdict]:
        """The verdicts on the scene, and on any other that its folder has held."""
        keys = content_keys(record)
        rows = self._select(
            "SELECT subject, review, reviewed_label, note, reviewer, reviewed_at, source, undoes, number, "
            "content FROM verdicts WHERE content IN (?, ?) OR scene = ? ORDER BY number",
            *(keys[0], keys[-1], json.dumps(name)),
        )
        return [Verdict(json.loads(subject), *rest) for subject, *rest in rows]

    def latest(self, after: int = 0) -> dict[str, int]:
        """The last number under each content key and each folder's name."""
        query = "SELECT content, scene, number FROM verdicts WHERE number > ? ORDER BY number"
        rows = self._select(query, after)
        return {key: number for content, scene, number in rows for key in (content, json.loads(scene))}

    def add(self, verdicts: Sequence[tuple[str, ScanRecord, Verdict]]) -> int:
        """Store all or none, each with its folder's name and record. Gives the last one's number."""
        rows = [
            (
                *(content_keys(record)[0], json.dumps(name), json.dumps(one.subject), *one.decision),
                *(one.reviewer, one.reviewed_at, one.source, one.undoes),
            )
            for name, record, one in verdicts
        ]
        if not rows:
            return 0
        with self._connection() as database, database:
            database.executescript(_SCHEMA)
            database.executemany("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            return int(database.execute("SELECT max(number) FROM verdicts").fetchone()[0])

    def _select(self, query: str, *values: object) -> list[sqlite3.Row]:
        if not (self.maps / VERDICTS).exists():
            return []
        with self._connection() as database:
            # The first verdict makes the file a moment before it makes the table.
            made = database.execute("SELECT 1 FROM sqlite_master").fetchone()
            return database.execute(query, values).fetchall() if made else []

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.maps / VERDICTS, timeout=30)) as database:
                yield database
        except sqlite3.Error as error:
            raise SeaglintError(
                f"{self.maps / VERDICTS}: {error}. Check the permissions and the free space. If it is "
                "damaged, move it away: the present verdicts are then read back from the maps."
            ) from error
