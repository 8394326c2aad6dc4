"""Some rows of an AIS file. All but their positions is worked out only for the rows that are wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seaglint.readers.geolocation import Floats

COLUMNS = ("id", "name", "time_s", "lon", "lat")
NOT_A_VESSEL = r"0+|(00)?[2-7]\d{6}|(111|97\d|99\d)\d{6}"
"""The MMSIs of nobody, of base stations, of aircraft, of distress beacons, and of buoys."""


@dataclass(frozen=True)
class Chunk:
    lon: Floats
    lat: Floats
    """NaN where a row has none."""
    times_s: Callable[[Any], Floats]
    """Of the rows with those indices, in seconds since 1970. NaN where a row has none."""
    vessels: Callable[[Any], tuple[Any, Any]]
    """Their ids and their names, as arrays of text. The id is empty if the row is not a vessel's."""
