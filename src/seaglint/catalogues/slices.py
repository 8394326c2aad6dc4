"""Which stretch of a satellite's pass a scene is, whatever its name, its processing or its source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from seaglint.findings.record import InputRecord
from seaglint.readers.dates import is_day

SLACK_S = 2
"""Two processings of one slice can start or end this far apart."""
PRODUCT_NAME = re.compile(
    r"(?P<mission>S1[A-Z])_\w\w_GRD\w_1[SA]\w\w_(?P<start>\d{8}T\d{6})_(?P<end>\d{8}T\d{6})_\d{6}_"
    r"(?P<datatake>[0-9A-F]{6})"
)


@dataclass(frozen=True)
class Slice:
    mission: str
    start_s: int
    end_s: int
    """In seconds since 1970."""
    datatake: str = ""
    """Empty if it is not known."""

    @classmethod
    def of_scan(cls, source: InputRecord, time: str | None) -> Self | None:
        """None unless it is of a Sentinel-1 product."""
        if not (source.mission and time) or is_day(time):
            return None
        named = PRODUCT_NAME.search(source.path) if source.catalogue else None
        start_s, end_s = seconds(time), seconds(source.end_time or time)
        return cls(source.mission, start_s, end_s, named["datatake"] if named else "")

    def is_same(self, other: "Slice") -> bool:
        alike = self.mission == other.mission and _agree(self.datatake, other.datatake)
        return alike and abs(self.start_s - other.start_s) <= SLACK_S


class Slices:
    """A growing set, which is quick to ask however many it holds."""

    def __init__(self, slices: Iterable[Slice] = ()) -> None:
        self._by_ten_minutes: dict[tuple[str, int], list[Slice]] = {}
        for one in slices:
            self.add(one)

    def add(self, one: Slice) -> None:
        self._by_ten_minutes.setdefault((one.mission, one.start_s // 600), []).append(one)

    def __contains__(self, one: Slice) -> bool:
        return any(map(one.is_same, self._near(one)))

    def cover(self, one: Slice) -> bool:
        """Whether they hold all of its sea, even if the pass was cut into slices at other places."""
        unseen = set(range(one.start_s, one.end_s + 1))
        slack = min(SLACK_S, len(unseen) // 4)
        for other in self._near(one):
            if _agree(one.datatake, other.datatake):
                unseen -= set(range(other.start_s, other.end_s + 1))
        return len(unseen) <= slack or one in self

    def _near(self, one: Slice) -> Iterator[Slice]:
        for step in (-1, 0, 1):
            yield from self._by_ten_minutes.get((one.mission, one.start_s // 600 + step), ())


def seconds(time: str) -> int:
    moment = datetime.fromisoformat(time)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def _agree(first: str, second: str) -> bool:
    return first == second or not (first and second)
