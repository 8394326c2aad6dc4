"""Shapes on an image's cells, as RFC 7946 wants them: lon first, wound by the right hand, cut at 180°."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.affinity import translate

from seaglint.readers.geolocation import Grid
from seaglint.tabular import Record, ResultList

Feature = dict[str, Any]
OPENING = '{"type": "FeatureCollection", "generator": "seaglint", "features": [\n'
_DECIMALS = 6


class Features(ResultList[Feature]):
    """GeoJSON features."""

    def records(self) -> list[Record]:
        return [{**feature["properties"], "geometry": feature["geometry"]} for feature in self]


def to_geometries(shapes: Iterable[Any], grid: Grid) -> list[dict[str, Any]]:
    """GeoJSON geometries of polygons whose x is the column and y the row."""
    on_map = shapely.transform(
        np.array(list(shapes), object),
        lambda points: np.column_stack(grid.lonlat(points[:, 1], points[:, 0])).round(_DECIMALS),
    )
    west, _, east, _ = shapely.bounds(on_map).reshape(-1, 4).T
    for index in np.flatnonzero(east - west > 180):
        on_map[index] = _cut(on_map[index])
    for index in np.flatnonzero(~shapely.is_valid(on_map)):
        on_map[index] = _repaired(on_map[index])
    return [json.loads(text) for text in shapely.to_geojson(shapely.orient_polygons(on_map))]


def traced(mask: NDArray[np.bool_], top: int, left: int) -> Any:
    """The polygons of a mask that starts at this row and column, with x as the column."""
    from rasterio.features import shapes
    from rasterio.transform import Affine

    # Half a pixel's shift, undone below, because rasterio warns of a transform that does nothing.
    found = shapes(mask.astype(np.uint8), mask, transform=Affine.translation(left + 0.5, top))
    parts = [shapely.geometry.shape(part) for part, _ in found]
    return translate(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts), -0.5)


def write_features(
    path: Path, features: Iterable[Mapping[str, Any]], scan: Mapping[str, Any] | None = None
) -> None:
    """One feature a line, as they come. `scan` is kept as a member of the collection."""
    write_lines(path, (json.dumps(feature, allow_nan=False) for feature in features), scan)


def write_lines(path: Path, lines: Iterable[str], scan: Mapping[str, Any] | None = None) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(OPENING)
        for number, line in enumerate(lines):
            file.write((",\n" if number else "") + line)
        file.write("\n]" + (f', "scan": {json.dumps(scan)}' if scan else "") + "}\n")


def read_lines(path: Path) -> list[tuple[dict[str, Any], str]]:
    """Each feature's properties and text, or none if the file is missing or damaged.

    In a file as it was written here, the outlines are not parsed, which is ten times faster.
    """
    try:
        text = path.read_text("utf-8-sig")
        if text.startswith(OPENING) and text.endswith("\n]}\n"):
            with suppress(ValueError):
                lines = filter(None, text[len(OPENING) : -4].split(",\n"))
                return [(json.loads(line.rpartition('}, "properties": ')[2][:-1]), line) for line in lines]
        return [(one.get("properties") or {}, json.dumps(one)) for one in json.loads(text)["features"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _cut(shape: Any) -> Any:
    whole = _repaired(shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]])))
    eastern = whole.intersection(shapely.box(0, -90, 180, 90))
    western = translate(whole.intersection(shapely.box(180, -90, 360, 90)), -360)
    parts = [part for part in shapely.get_parts([eastern, western]) if part.area > 0]
    return shapely.transform(shapely.MultiPolygon(parts), lambda points: points.round(_DECIMALS))


def _repaired(shape: Any) -> Any:
    # Rings that touch at a corner on the cells can cross by a hair once rounded.
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)
