"""GeoJSON features, and files of them with one feature on each line."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import shapely

from seaglint.findings.geometry import Geometry
from seaglint.tabular import Record, ResultList

Feature = dict[str, Any]
OPENING = '{"type": "FeatureCollection", "generator": "seaglint", "features": [\n'


class Features(ResultList[Feature]):
    """GeoJSON features."""

    def records(self) -> list[Record]:
        return [{**feature["properties"], "geometry": feature["geometry"]} for feature in self]


def feature(shape: Geometry, fields: Mapping[str, Any]) -> Feature:
    return {"type": "Feature", "geometry": json.loads(shapely.to_geojson(shape)), "properties": dict(fields)}


def feature_line(geometry: str, fields: Mapping[str, Any]) -> bytes:
    """A part of a file, from a geometry that is already GeoJSON. Long outlines are not parsed again."""
    properties = json.dumps(fields, allow_nan=False)
    return f'{{"type": "Feature", "geometry": {geometry}, "properties": {properties}}}'.encode()


def feature_lines(features: Iterable[Feature]) -> bytes:
    """A part of a file, for `write_lines`."""
    return ",\n".join(json.dumps(feature, allow_nan=False) for feature in features).encode()


def write_features(path: Path, features: Iterable[Feature], scan: Mapping[str, Any] | None = None) -> None:
    """`scan` is kept as a member of the collection."""
    write_lines(path, (feature_lines([feature]) for feature in features), scan)


def write_lines(path: Path, parts: Iterable[bytes], scan: Mapping[str, Any] | None = None) -> None:
    with path.open("wb") as file:
        file.write(OPENING.encode())
        for number, part in enumerate(filter(None, parts)):
            file.writelines([b",\n" if number else b"", part])
        member = f', "scan": {json.dumps(scan)}' if scan else ""
        file.write(f"\n]{member}}}\n".encode())


def read_features(path: Path) -> Features:
    return Features(json.loads(path.read_bytes())["features"])
