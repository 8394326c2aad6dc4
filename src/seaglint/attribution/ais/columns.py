"""Find an AIS table's header, and which of its columns hold what."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from seaglint.errors import SeaglintError
from seaglint.tables.read import MAX_LINE_CHARACTERS

_UTC = "(in)?(utc|gmt|z)?"
_DEGREES = "(in|decimal|degrees|deg|dd|wgs84)*"
_TITLES = {
    "id": (
        "mmsi(no|number)?|(ship|vessel|source)mmsi|ssvid|userid",
        "(vessel|ship|track|object)(id|no)|imo",
        "id|vessel|ship|callsign|(vessel|ship)?name",
    ),
    "time": (
        f"(basedatetime|timestamp|datetime|dateandtime|dtpos|positiontimestamp){_UTC}",
        f"(msg|position|pos|report|receive[d]?|event|unix|epoch)(date)?(time|timestamp)|(time|t|ts|epoch|hour){_UTC}|utc",
        ".*(timestamp|datetime).*",
    ),
    "date": (f"(date|day){_UTC}",),
    "lon": (f"(longitude|lon|long|lng){_DEGREES}", "x"),
    "lat": (f"(latitude|lat){_DEGREES}", "y"),
    "name": ("(vessel|ship)name", "name|vessel|ship"),
    "kind": ("typeofmobile",),
}
"""For each thing, the titles that mean it, the best first. They match a title's letters and digits alone."""
_NEEDED = {"id": "an MMSI or another id", "time": "a time", "lon": "a longitude", "lat": "a latitude"}


@dataclass(frozen=True)
class Header:
    end: int
    """The byte at which the rows begin."""
    separator: str
    titles: Sequence[str]
    columns: dict[str, int]
    """The position of `id`, `time`, `lon` and `lat`, and of `date`, `name` and `kind` if it has them."""

    @classmethod
    def among(cls, lines: Sequence[bytes]) -> Self:
        """`lines` are the file's first, with their ends."""
        split = [
            cls(end, separator, titles, _columns(titles))
            for end, line in zip(accumulate(map(len, lines)), lines, strict=True)
            for separator in ",;\t|"
            for titles in csv.reader(
                [line.decode("utf-8-sig", "replace")[:MAX_LINE_CHARACTERS]],
                delimiter=separator,
                skipinitialspace=True,
            )
        ]
        best = max(split, key=lambda one: (len(one.columns.keys() & _NEEDED), len(one.titles)), default=None)
        if best is None or not any(best.titles):
            raise SeaglintError("it is empty. Download it again.")
        if lacking := [what for name, what in _NEEDED.items() if name not in best.columns]:
            seen = "".join(filter(str.isprintable, ", ".join(best.titles)))[:200]
            raise SeaglintError(
                f"no column holds {' or '.join(lacking)}; its columns seem to be {seen}. "
                "Save it as CSV UTF-8, with the columns mmsi, time, lon and lat."
            )
        return best

    @property
    def has_mmsi(self) -> bool:
        return bool(re.fullmatch(_TITLES["id"][0], _key(self.titles[self.columns["id"]])))

    @property
    def is_danish(self) -> bool:
        """Such files put the day first."""
        return "kind" in self.columns


def _columns(titles: Sequence[str]) -> dict[str, int]:
    keys, found = list(map(_key, titles)), {}
    for name, patterns in _TITLES.items():
        matching = (at for pattern in patterns for at, key in enumerate(keys) if re.fullmatch(pattern, key))
        if (position := next(matching, None)) is not None:
            found[name] = position
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    return found


def _key(title: str) -> str:
    return re.sub("[^a-z0-9]", "", title.lower())
