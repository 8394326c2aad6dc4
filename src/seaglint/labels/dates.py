"""Dates and times as people and programs write them in a table of labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from seaglint.errors import SeaglintError

ONE_PASS = timedelta(minutes=10)
"""Longer than a pass over any one sea, and far shorter than the time to the next."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)(?:[t_ ]?(\d\d):?(\d\d)(?::?(\d\d))?)?(?!\d)")
_CLOCK = re.compile(
    r"t?(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_YEAR_LAST = re.compile(r"\s*(\d\d?)[-/]\s*(\d\d?)[-/]")


@dataclass(frozen=True)
class When:
    moment: datetime
    exact: bool
    """False for a whole day."""

    def holds(self, acquired: datetime) -> bool:
        return (
            abs(acquired - self.moment) <= ONE_PASS if self.exact else acquired.date() == self.moment.date()
        )


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What dates such as 25/06/2024 say about the order in those such as 01/06/2024."""
    pairs = [(int(found[1]), int(found[2])) for text in texts if (found := _YEAR_LAST.match(text))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_when(text: str, day_first: bool | None = None) -> When:
    """A time with no zone is UTC, as scenes' times are."""
    plain = text.strip().lower()
    if re.fullmatch(r"1\d{9}(\d{3})?", plain):
        # Seconds since 1970, or the milliseconds that ArcGIS and Earth Engine export.
        moment = datetime.fromtimestamp(int(plain[:10]), UTC)
    else:
        plain = _COMPACT.sub(
            lambda m: f"{m[1]}-{m[2]}-{m[3]}" + (f" {m[4]}:{m[5]}:{m[6] or '00'}" if m[4] else ""), plain
        )
        try:
            moment = _moment(plain, day_first)
        except (ValueError, OverflowError) as error:
            raise SeaglintError(f'"{text}" is not a date. Write it as 2024-06-01T08:15:00Z.') from error
    # A GIS writes a bare date as its midnight.
    return When(moment, any((moment.hour, moment.minute, moment.second)))


def _moment(text: str, day_first: bool | None) -> datetime:
    clock = _CLOCK.search(text)
    moment = _day(text[: clock.start()] if clock else text, day_first)
    if clock:
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("")
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        if since_midnight := timedelta(hours=hours, minutes=int(minute), seconds=int(second or 0)):
            zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
            moment += since_midnight + (zone if sign == "-" else -zone)
    return moment


def _day(text: str, day_first: bool | None) -> datetime:
    numbers = re.findall(r"\d+", text)
    named = [_MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS]
    if named:
        one, year = sorted(numbers, key=len)
        day, month = int(one), named[0]
    elif numbers and len(numbers[0]) == 4:
        year, (month, day) = numbers[0], map(int, numbers[1:])
    else:
        one, other, year = numbers
        first, second = int(one), int(other)
        if "." in text or first == second or max(first, second) > 12:
            day_first = second <= 12
        if day_first is None:
            raise SeaglintError(f'in "{text.strip()}" the day or the month could be first. Write 2024-06-01.')
        day, month = (first, second) if day_first else (second, first)
    return datetime(int(year) + 2000 * (len(year) == 2), month, day, tzinfo=UTC)
