from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seaglint.errors import SeaglintError
from seaglint.readers.dates import day_comes_first, read_when

PASS = datetime(2024, 6, 1, 18, 15, 7, tzinfo=UTC)
DAYS = (
    "2024-06-01|2024/6/1|20240601|1.6.2024|01.06.24|1 June 2024|Jun 1st, 2024|01-JUN-24|2024-06-01T00:00:00Z"
)
MOMENTS = (
    "2024-06-01T18:15:07Z|2024-06-01 18:15|20240601T181507|20240601181507|2024/06/01 20:15:07.123+02|"
    "2024-06-01T13:15:07-05:00|1 Jun 2024 6:15 PM|2024-06-01 18:15:07 UTC|1717265707000|"
    "2024-06-02T04:15+1000|2024-06-01 20:15 UTC+2|20240601_181507|Sat, 01 Jun 2024 18:15:07 GMT"
)


@pytest.mark.parametrize("text", [*DAYS.split("|"), *MOMENTS.split("|")])
def test_each_spelling_names_the_pass_and_only_a_day_names_the_mornings_too(text):
    when = read_when(text)
    assert when.holds(PASS)
    assert not when.holds(PASS.replace(day=2))
    assert when.holds(PASS.replace(hour=6)) == (text in DAYS.split("|"))


def test_the_order_of_day_and_month_is_settled_by_other_rows_or_refused():
    assert read_when("01/06/2024", day_comes_first(["01/06/2024", "25/06/2024"])).holds(PASS)
    assert read_when("6/1/2024", day_comes_first(["6/1/2024", "6/25/2024"])).holds(PASS)
    with pytest.raises(SeaglintError, match="day or the month"):
        read_when("01/06/2024", day_comes_first(["01/06/2024", "02/06/2024"]))


@pytest.mark.parametrize(
    "text", ["soon", "2024", "2024-13-01", "June 2024", "08:15", "1 June", "2024-06-01 12:15 CST"]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(SeaglintError, match="not a date"):
        read_when(text)


PIECES = [
    "2024",
    "9999-12-31",
    "0001-01-01",
    "06",
    "1",
    "9" * 30,
    "jun",
    " 23:59",
    "pm",
    "+5",
    "-5",
    *"-/. Tz",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
@example("9999-12-31 23:59-5")
@example("2024-06-" + "9" * 30)
def test_any_text_gives_a_moment_in_utc_or_a_refusal(text):
    try:
        assert not read_when(text).moment.utcoffset()
    except SeaglintError as error:
        assert "2024-06-01" in str(error)
