"""slicks.kml, for Google Earth and chart plotters."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

from seaglint.archive.entries import CONFIRMED, LOOKALIKE, UNSURE
from seaglint.exports.geojson import Feature
from seaglint.reports.page import printable

_STYLES = {CONFIRMED: "4551ff", LOOKALIKE: "ffc47f", UNSURE: "ffa2d6", "unreviewed": "33c2ff"}
"""KML writes blue first, and red last."""
_DESCRIBED = {
    "time": "Seen at {}",
    "area_km2": "{:,.2f} km²",
    "length_km": "{:,.1f} km long",
    "grade": "grade {}",
    "wind_ms": "wind {:.0f} m/s",
    "review": "review: {}",
    "reviewer": "by {}",
    "note": "note: {}",
}


def write_kml(path: Path, parts: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(kml_document(parts))


def kml_document(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Each of `parts` comes from `placemarks`."""
    styles = "".join(
        f'<Style id="{name}"><LineStyle><color>ff{colour}</color><width>2</width></LineStyle>'
        f"<PolyStyle><color>40{colour}</color></PolyStyle></Style>\n"
        for name, colour in _STYLES.items()
    )
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">\n'
    yield f"<Document><name>Slicks</name>\n{styles}".encode()
    yield from parts
    yield b"</Document></kml>\n"


def placemarks(slicks: Iterable[Feature]) -> bytes:
    return "".join(_placemark(slick["properties"], slick["geometry"]) for slick in slicks).encode()


def _placemark(fields: Mapping[str, Any], geometry: Mapping[str, Any]) -> str:
    given = {name: cell for name, cell in fields.items() if cell not in (None, "") and name != "revision"}
    description = ", ".join(text.format(given[name]) for name, text in _DESCRIBED.items() if name in given)
    data = "".join(f'<Data name="{name}"><value>{_text(cell)}</value></Data>' for name, cell in given.items())
    polygons = [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"]
    time = f"<TimeStamp><when>{_text(given['time'])}</when></TimeStamp>" if "time" in given else ""
    # A viewer reads a description as HTML, so users' text in it is escaped twice.
    return (
        f"<Placemark><name>{_text(fields['slick_id'])}</name>"
        f"<visibility>{int(fields['review'] != LOOKALIKE)}</visibility>"
        f"<description>{_text(_text(description))}</description>{time}"
        f"<styleUrl>#{fields['review'] or 'unreviewed'}</styleUrl><ExtendedData>{data}</ExtendedData>"
        f"<MultiGeometry>{''.join(map(_polygon, polygons))}</MultiGeometry></Placemark>\n"
    )


def _polygon(rings: list[list[list[float]]]) -> str:
    boundaries = (
        f"<{side}BoundaryIs><LinearRing><coordinates>{' '.join(f'{x},{y}' for x, y in ring)}</coordinates>"
        f"</LinearRing></{side}BoundaryIs>"
        for number, ring in enumerate(rings)
        for side in ["inner" if number else "outer"]
    )
    return f"<Polygon>{''.join(boundaries)}</Polygon>"


def _text(value: object) -> str:
    return escape(printable(str(value)))
