"""The periods by which passes are counted."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

By = Literal["month", "year", "all", "season", "calendar-month"]
OVER_YEARS = ("season", "calendar-month")
"""Each of their periods pools the same part of every year."""
SEASONS = ("DJF", "MAM", "JJA", "SON")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Span:
    """The days of a period that lie around one day."""

    name: str
    start: date
    end: date
    """The day after its last."""


def span_of(day: date, by: By) -> Span:
    if by == "all":
        return Span("all", day, day + timedelta(days=1))
    month = 12 * day.year + day.month - 1
    name, first, count = {
        "month": (f"{day:%Y-%m}", month, 1),
        "year": (f"{day.year}", 12 * day.year, 12),
        "season": (SEASONS[day.month % 12 // 3], month - day.month % 3, 3),
        "calendar-month": (MONTHS[day.month - 1], month, 1),
    }[by]
    start, end = (date(number // 12, number % 12 + 1, 1) for number in (first, first + count))
    return Span(name, start, end)


def names_over_years(by: By) -> tuple[str, ...]:
    """In the calendar's order."""
    return SEASONS if by == "season" else MONTHS
