"""A box of longitude and latitude, as users type it."""

from collections.abc import Iterable
from typing import Any

from seaglint.errors import UsageError

Box = tuple[float, float, float, float]
"""West, south, east and north."""


def in_box(lon: Any, lat: Any, bbox: Box) -> Any:
    """For arrays of positions, whether each lies in the box."""
    west, south, east, north = bbox
    return ((lon - west) % 360 <= ((east - west) % 360 or 360)) & (lat >= south) & (lat <= north)


def typed_numbers(text: str, option: str) -> list[float]:
    """Between semicolons, a comma is a decimal mark."""
    plain = text.strip("[]() ").replace("−", "-").replace(",", "." if text.count(";") == 3 else " ")
    try:
        return [*map(float, plain.replace(";", " ").split())]
    except ValueError as error:
        raise UsageError(f"{option} {text}: give west,south,east,north in degrees.") from error


def checked_box(edges: Iterable[float], option: str) -> Box:
    box = [*map(float, edges)]
    west, south, east, north = box if len(box) == 4 else (0, 0, 0, 0)
    if not (-90 <= south < north <= 90 and max(abs(west), abs(east), east - west) <= 360 and west != east):
        raise UsageError(f"{option}: give west,south,east,north in degrees, such as 2.5,51,4,52.5.")
    if not (west < east or 0 < (east - west) % 360 <= 180):
        raise UsageError(
            f"{option}: its west, {west:g}°, lies east of its east, {east:g}°, and a box across 180° is not "
            f"{(east - west) % 360 or 360:g}° wide. Give west,south,east,north."
        )
    return west, south, east, north
