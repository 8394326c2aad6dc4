"""`--from` and `--to`: each a date, a time, or an age such as 3d."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.dates import day_as_midnight, is_day, read_when

When = str | date | datetime | timedelta
"""A date, a time (in UTC unless it has a zone), or an age."""
_DURATION = re.compile(r"(\d{1,6}(?:[.,]\d+)?) ?([a-z]+)")
_UNITS = {
    "seconds": "s sec secs second seconds",
    "minutes": "m min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
    "weeks": "w week weeks",
}
_REST_OF_DAY = timedelta(days=1, microseconds=-1)


@dataclass(frozen=True)
class TimeRange:
    start: datetime | None = None
    end: datetime | None = None
    """Both are included. None is no limit."""

    @classmethod
    def of(cls, start: When | None, end: When | None) -> Self:
        """A date as the `end` includes that whole day."""
        first, last = _moment(start, "--from", False), _moment(end, "--to", True)
        if first and last and first > last:
            raise UsageError(f"--from {start} is later than --to {end}. Swap them.")
        return cls(first, last)

    def __bool__(self) -> bool:
        return bool(self.start or self.end)

    def holds(self, time: str) -> bool:
        """Of a scene's time. One that is known only to the day counts if any of that day does."""
        moment = datetime.fromisoformat(day_as_midnight(time))
        return self.meets(moment, moment + _REST_OF_DAY * is_day(time))

    def meets(self, first: datetime, last: datetime) -> bool:
        return (self.start or last) <= last and first <= (self.end or first)


def read_duration(text: str) -> timedelta | None:
    """Such as 15m, 12 hours or 3d. None if the text is anything else."""
    found = _DURATION.fullmatch(text.strip().lower().removesuffix(" ago"))
    for unit, spellings in _UNITS.items():
        if found and found[2] in spellings.split():
            return timedelta(**{unit: float(found[1].replace(",", "."))})
    return None


def _moment(given: When | None, option: str, ends_day: bool) -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given and (given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC))
    if (text := str(given).strip()).lower() == "now":
        return datetime.now(UTC)
    try:
        if (age := given if isinstance(given, timedelta) else read_duration(text)) is not None:
            return datetime.now(UTC) - age
        when = read_when(text)
    except (SeaglintError, OverflowError) as error:
        raise UsageError(f"{option}: {error} An age such as 3d or 12h also works.") from error
    if ":" in text and not when.exact:
        # A midnight that is typed out is an instant, in the zone that was typed.
        return when.midnight
    return when.moment + _REST_OF_DAY * (ends_day and not when.exact)
