"""Dates and times as people and programs write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta

from dateutil.parser import parse

from seaglint.errors import SeaglintError

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
ONE_PASS = timedelta(minutes=10)
"""Longer than a pass over any one sea, and far shorter than the time to the next."""
_YEAR_LAST = re.compile(r"\D*?(\d\d?)([-/. ])\s*(\d\d?)[-/. ]")


@dataclass(frozen=True)
class ParsedTime:
    moment: datetime
    exact: bool
    """False for a whole day."""
    midnight: datetime | None = field(default=None, compare=False)
    """When a whole day began, in the zone that its text names."""

    @property
    def text(self) -> str:
        """An instant as 2024-06-01T08:15:00Z, and a day as 2024-06-01."""
        return self.moment.strftime(TIME_FORMAT) if self.exact else self.moment.date().isoformat()

    def holds(self, acquired: datetime) -> bool:
        return (
            abs(acquired - self.moment) <= ONE_PASS if self.exact else acquired.date() == self.moment.date()
        )


def is_day(time: str) -> bool:
    """Whether a scene's time is known only to the day."""
    return "T" not in time


def day_as_midnight(time: str) -> str:
    """A scene's time in the one form that stored names and checksums hold. It is never used as a time."""
    return f"{time}T00:00:00Z" if is_day(time) else time


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What dates such as 25/06/2024 say about the order in those such as 01/06/2024."""
    pairs = [(int(found[1]), int(found[3])) for text in texts if (found := _YEAR_LAST.match(text))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_when(text: str, day_first: bool | None = None) -> ParsedTime:
    """A time with no zone is UTC, as scenes' times are."""
    if re.fullmatch(r"1\d{9}(\d{3})?", text := text.strip()):
        # Seconds since 1970, or the milliseconds that ArcGIS and Earth Engine export.
        text = datetime.fromtimestamp(int(text[:10]), UTC).isoformat()
    # dateutil would read UTC+2 as POSIX does, two hours behind.
    plain, numeric = re.sub(r"(UTC|GMT) ?(?=[+-])|_", " ", text.upper()), _YEAR_LAST.match(text)
    orders = [False] if not numeric else [True] if numeric[2] == "." else [day_first]
    try:
        # A part that the text leaves out differs between the two defaults.
        (moment,), *swapped = (
            {parse(plain, default=datetime(2000 + n, n, n), dayfirst=order, tzinfos=_zone) for n in (1, 3)}
            for order in ((False, True) if orders == [None] else orders)
        )
        # A GIS writes a bare date as its midnight.
        exact, instant = moment.time() != time(), moment.astimezone(UTC)
        when = ParsedTime(instant, True) if exact else ParsedTime(moment.replace(tzinfo=UTC), False, instant)
    except (ValueError, ArithmeticError) as error:
        raise SeaglintError(f'"{text}" is not a date. Write it as 2024-06-01T08:15:00Z.') from error
    if swapped and swapped != [{moment}]:
        raise SeaglintError(f'in "{text}" the day or the month could be first. Write 2024-06-01.')
    return when


def _zone(name: str | None, offset_s: int | None) -> int:
    if name and offset_s is None:
        raise ValueError("a zone's name, such as CST, can mean several")
    return offset_s or 0
