"""What a user drew on scenes, or corrected in a scan's tiles."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from seaglint.errors import SeaglintError
from seaglint.progress import log
from seaglint.readers.vectors.layers import Layer, read_layers

# A Shapefile samples names to ten letters.
_REVIEW = ("reviewedlabel", "reviewedl")
_LABEL = ("label", "class", "classname", "category")
_SCENE = ("scene", "scenename", "sceneid", "product", "productname", "productnam", "productid", "granule")
_TIME = (
    *("time", "datetime", "acquired", "acquisitiontime", "acquisitiondate", "acquisitio", "acqtime"),
    *("acqdate", "sensingtime", "starttime", "date", "timestamp"),
)


@dataclass(frozen=True, eq=False)
class Annotation:
    """A shape in degrees. With no label it only keeps background chips away."""

    file: Path
    where: str
    shape: Any
    label: str
    scene: str
    time: str
    tile_id: str = ""
    """Set, like the rest, only for a scan's tile."""
    tile_km: float | None = None
    centre: tuple[float, float] | None = None
    answer: str = ""


@dataclass(frozen=True)
class LabelFile:
    file: Path
    annotations: Sequence[Annotation]
    scan: Mapping[str, Any] | None
    """What a tiles.geojson says of the scan that made it."""


def read_annotations(path: Path, label_field: str | None = None) -> LabelFile:
    layers, annotations = read_layers(path), list[Annotation]()
    wanted = (_key(label_field),) if label_field else (*_REVIEW, *_LABEL)
    lacking = [layer for layer in layers if not _fields(layer, wanted)]
    if layers and len(lacking) == len(layers):
        found = ", ".join(dict.fromkeys(name for layer in layers for name in _names(layer))) or "none"
        raise SeaglintError(
            f'{path}: no field "{label_field or "label"}". Name one with --label-field. Its fields: {found}.'
        )
    for layer in layers:
        if _fields(layer, wanted):
            annotations += _annotations(path, layer, wanted)
        else:
            log.warning('%s: the layer "%s" has no label field, and is left out.', path, layer.name)
    if not any(one.label for one in annotations):
        empty = "reviewed_label" if any(one.tile_id for one in annotations) else label_field or "label"
        raise SeaglintError(f"{path}: no shape has a label. Fill in {empty}, and save the file.")
    if unlabelled := sum(not (one.label or one.tile_id) for one in annotations):
        log.warning("%s: shapes that give no chip because they have no label: %d.", path, unlabelled)
    return LabelFile(path, annotations, layers[0].members.get("scan"))


def _annotations(path: Path, layer: Layer, wanted: Sequence[str]) -> Iterator[Annotation]:
    labels, scenes, times = (_fields(layer, keys) for keys in (wanted, _SCENE, _TIME))
    labels = [name for name in labels if _key(name) == _key(labels[0])]
    tiled = len(_fields(layer, ("tileid", "tilekm"))) == 2
    for feature in layer.features:
        where, shape, row = feature.where, feature.shape, feature.fields
        label, scene = (next(iter(_cells(row, names)), "") for names in (labels, scenes))
        if shape is None:
            if label:
                log.warning("%s has no shape, and is left out.", where)
            continue
        if any(isinstance(row.get(name), list | dict) for name in labels) or re.search(r"[;|]", label):
            raise SeaglintError(f"{where}: it has several labels, and a chip takes one. Keep the main one.")
        time = _time(_cells(row, times))
        if not tiled:
            parts = shapely.get_parts(shape) if shape.geom_type == "MultiPoint" else [shape]
            yield from (Annotation(path, where, part, label, scene, time) for part in parts)
            continue
        cells = {_key(name): _text(value) for name, value in row.items()}
        try:
            tile_id, tile_km = cells["tileid"], float(cells["tilekm"])
            centre = float(cells["lon"]), float(cells["lat"])
            if not (0 < tile_km <= 1000 and abs(centre[0]) <= 360 and abs(centre[1]) <= 90):
                raise ValueError("an impossible size or place")
        except (KeyError, ValueError) as error:
            raise SeaglintError(
                f"{where}: not a whole tile of a scan. Keep its tile_km, lon and lat, and draw new shapes in "
                "a file of their own."
            ) from error
        yield Annotation(
            path, where, shape, label, scene, time, tile_id, tile_km, centre, cells.get("label", "")
        )


def _time(cells: Sequence[str]) -> str:
    """The date and the hour may have a field each."""
    clocks = [cell for cell in cells if re.match(r"\d\d?:\d\d", cell)]
    date = next((cell for cell in cells if cell not in clocks), "")
    return date if ":" in date or not clocks else f"{date} {clocks[0]}".strip()


def _names(layer: Layer) -> list[str]:
    return list(dict.fromkeys(name for feature in layer.features for name in feature.fields))


def _fields(layer: Layer, keys: Sequence[str]) -> list[str]:
    names = _names(layer)
    return [name for key in keys for name in names if _key(name) == key]


def _cells(row: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    return [text for name in names if (text := _text(row.get(name)))]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


def _text(value: object) -> str:
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return "" if value is None else " ".join(str(value).split())
