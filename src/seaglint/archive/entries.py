"""What people add to a scan, entry by entry, and what those entries come to for one slick or tile."""

import getpass
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, Self

from pydantic import TypeAdapter

from seaglint.findings.leads import Lead
from seaglint.findings.scene_id import SceneId
from seaglint.findings.slick import Measures, Slick
from seaglint.findings.tiles import ClassifiedTile

CONFIRMED, LOOKALIKE, UNSURE = "confirmed", "lookalike", "unsure"
NOTE_SEPARATOR = " | "
Subject = Slick | ClassifiedTile
Channel = Literal["page", "script", "gis"]


@dataclass(frozen=True)
class Entry:
    """One signed statement about a slick or a tile. An entry is never changed: a later one undoes it."""

    id: str
    """Sixteen hexadecimal digits, which no other entry of any archive has."""
    kind: Literal["verdict", "note", "outline", "lead", "undo"]
    scene: SceneId
    subject: Subject
    """As it was then. By its outline, the entry finds the same slick in a later scan."""
    author: str
    time: str
    order: int
    """Microseconds since 1970, but above that of every entry that its author had seen."""
    channel: Channel
    review: str = ""
    label: str = ""
    """With `review`, a verdict. Both are empty in one that resets its subject."""
    note: str = ""
    measures: Measures | None = None
    """A corrected outline."""
    undoes: str = ""
    based_on: str | None = None
    """For an imported edit, the revision of the row that was edited."""
    lead: Lead | None = None
    """The lead that `review` accepts or rejects, as it was then."""


ENTRY = TypeAdapter(Entry)


@dataclass(frozen=True)
class Review:
    """All the entries on one slick or tile, in order."""

    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        return cls(tuple(sorted(entries, key=lambda entry: (entry.order, entry.id))))

    @cached_property
    def in_force(self) -> list[Entry]:
        undone = {entry.undoes for entry in self.entries}
        return [entry for entry in self.entries if entry.kind != "undo" and entry.id not in undone]

    @cached_property
    def verdict(self) -> Entry | None:
        last = self._last("verdict")
        return last if last and (last.review or last.label or self.notes) else None

    @cached_property
    def notes(self) -> list[Entry]:
        return [entry for entry in self.in_force if entry.kind == "note"]

    @cached_property
    def on_leads(self) -> dict[str, Entry]:
        """The decision on each lead, by its key."""
        last = {entry.lead.key: entry for entry in self.in_force if entry.lead}
        return {key: entry for key, entry in last.items() if entry.review}

    @property
    def measures(self) -> Measures | None:
        """Those of the analyst's outline, if there is one."""
        return last.measures if (last := self._last("outline")) else None

    @property
    def state(self) -> str:
        """CONFIRMED, LOOKALIKE, UNSURE or empty."""
        return self.verdict.review if self.verdict else ""

    @property
    def label(self) -> str:
        return self.verdict.label if self.verdict else ""

    @property
    def note(self) -> str:
        return NOTE_SEPARATOR.join(dict.fromkeys(entry.note for entry in self.notes))

    @property
    def says_something(self) -> bool:
        return bool(self.verdict or self.notes or self.measures or self.on_leads)

    @property
    def last_decision(self) -> str:
        """The id of the last verdict or outline in force. A write from the page names the one that it saw."""
        return next(
            (entry.id for entry in reversed(self.in_force) if entry.kind in ("verdict", "outline")), ""
        )

    @cached_property
    def cells(self) -> dict[str, str]:
        """As every export shows it."""
        return {
            "review": self.state,
            "reviewed_label": self.label,
            "reviewer": self.verdict.author if self.verdict else "",
            "reviewed_at": self.verdict.time if self.verdict else "",
            "note": self.note,
            "noted_by": NOTE_SEPARATOR.join(f"{entry.author}, {entry.time}" for entry in self.notes),
        }

    def _last(self, kind: str) -> Entry | None:
        return next((entry for entry in reversed(self.in_force) if entry.kind == kind), None)


def timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"
