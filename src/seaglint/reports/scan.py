"""The page of a scan: the scene with its findings, a legend that filters, and any tile to see and correct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.reports.explanation import ExplanationView
from seaglint.reports.page import picture, render
from seaglint.results import Cell


@dataclass(frozen=True)
class Layer:
    """An entry of the legend. Sea that could not be judged is drawn as an `area`; the rest as tiles."""

    code: int
    name: str
    colour: str
    background: bool
    area: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class MapTile:
    code: int
    corners: Sequence[Sequence[float]]
    """On the map, clockwise on the tile from its first pixel."""
    box: Sequence[float]
    """Top, left, height and width on the sheet."""
    feature: Mapping[str, Any]
    """As in tiles.geojson."""
    picture: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class ScanMap:
    overview: NDArray[np.uint8]
    sea: NDArray[np.bool_]
    pixel_m: float
    sheet: NDArray[np.uint8]
    """The scene as it was read, from which the page cuts the tiles that have no picture."""
    layers: Sequence[Layer]
    tiles: Sequence[MapTile]


def scan_page(
    summary: Mapping[str, Any],
    drawn: ScanMap,
    findings: Sequence[Mapping[str, Cell]],
    reasons: Mapping[str, ExplanationView],
    opening: str,
    record: Mapping[str, Any],
) -> str:
    """`summary` is scan.json, and `findings` the properties of the merged features.

    The tiles.geojson that the page saves starts with `opening`, and has `record` as its member `scan`.
    """
    height, width = drawn.sea.shape
    bar_km = max(
        km for km in (0.1, 1, 2, 5, 10, 20, 50, 100) if km == 0.1 or km * 5000 < width * drawn.pixel_m
    )
    columns = list(drawn.tiles[0].feature["properties"]) if drawn.tiles else []
    tiles = [
        {
            "code": tile.code,
            "corners": tile.corners,
            "box": tile.box,
            "picture": None if tile.picture is None else picture(tile.picture),
            "geometry": tile.feature["geometry"],
            "values": [tile.feature["properties"][name] for name in columns],
        }
        for tile in drawn.tiles
    ]
    return render(
        "scan.html",
        scan=summary,
        findings=findings,
        reasons=reasons,
        width=width,
        height=height,
        bar_km=bar_km,
        bar_px=bar_km * 1000 / drawn.pixel_m,
        overview=picture(drawn.overview),
        sea=picture(drawn.sea.astype(np.uint8) * 255, lossless=True),
        sheet=picture(drawn.sheet),
        layers=drawn.layers,
        colours={layer.name: layer.colour for layer in drawn.layers},
        areas={
            layer.code: picture(layer.area.astype(np.uint8) * 255, lossless=True)
            for layer in drawn.layers
            if layer.area is not None and layer.area.any()
        },
        data={"columns": columns, "tiles": tiles, "opening": opening, "scan": record},
    )
