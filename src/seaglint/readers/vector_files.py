"""The layers of a GeoJSON, GeoPackage or Shapefile, in longitude and latitude."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError

from seaglint.errors import SeaglintError
from seaglint.readers.zips import read_member, zip_entries

SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")
MAX_BYTES = 2**30
_GEOPACKAGE, _SHAPEFILE, _ZIP = b"SQLite format 3\0", b"\0\0\x27\x0a", b"PK\3\4"
_EDGES_A_SHAPE = 32


@dataclass(frozen=True)
class Layer:
    name: str
    shapes: Sequence[Any]
    """None for a feature with no geometry."""
    rows: Sequence[Mapping[str, Any]]
    members: Mapping[str, Any] = field(default_factory=dict)
    """What a GeoJSON holds beside its features."""


def read_layers(path: Path) -> list[Layer]:
    if not path.is_file():
        raise SeaglintError(f"{path}: no such file. Give --labels a GeoJSON, GeoPackage or Shapefile.")
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(len(_GEOPACKAGE))
    try:
        # GDAL gets only these binary formats, because its text formats can point at servers.
        if head.startswith((_GEOPACKAGE, _SHAPEFILE)):
            return list(_through_gdal(path, str(path.resolve())))
        if head.startswith(_ZIP):
            return [layer for name in _zipped_shapefiles(path) for layer in _through_gdal(path, name)]
        return [_geojson(path)]
    except (ProjError, UnboundLocalError) as error:  # The second is pyogrio's, for a .prj that is not UTF-8.
        raise SeaglintError(f"{path}: its CRS is not understood. Save it in EPSG:4326.") from error
    except (
        *(ValueError, LookupError, TypeError, AttributeError, RuntimeError),
        *(OverflowError, shapely.errors.ShapelyError),
    ) as error:
        raise SeaglintError(
            f"{path}: not a readable GeoJSON, GeoPackage or Shapefile. Save it again as one of those."
        ) from error


def _geojson(path: Path) -> Layer:
    content = json.loads(path.read_bytes())
    features = [content] if content["type"] == "Feature" else content.pop("features")
    crs = (content.get("crs") or {}).get("properties", {}).get("name")
    shapes = [shapely.geometry.shape(f["geometry"]) if f.get("geometry") else None for f in features]
    rows = [{**(feature.get("properties") or {})} for feature in features]
    return Layer("", _in_degrees(path, np.array(shapes, object), crs), rows, content)


def _zipped_shapefiles(path: Path) -> list[str]:
    try:
        entries = zip_entries(path)
        names = [entry.filename for entry in entries if entry.filename.lower().endswith(".shp")]
        names = [name for name in names if read_member(path, name, len(_SHAPEFILE)) == _SHAPEFILE]
    except SeaglintError as error:
        raise SeaglintError(f"{path}: {error}") from error
    _check_size(path, sum(entry.file_size for entry in entries))
    if not names:
        raise SeaglintError(f"{path}: the zip holds no Shapefile. Give --labels the file of shapes itself.")
    return [f"/vsizip/{path.resolve()}/{name}" for name in names]


def _through_gdal(path: Path, dataset: str) -> Iterator[Layer]:
    from pyogrio import list_layers
    from pyogrio.raw import read

    for name, geometry_type in list_layers(dataset):
        if geometry_type is not None:
            about, _, wkb, columns = read(dataset, layer=name, force_2d=True, datetime_as_string=True)
            cells = {title: column.tolist() for title, column in zip(about["fields"], columns, strict=True)}
            rows = [{title: column[n] for title, column in cells.items()} for n in range(len(wkb))]
            yield Layer(name, _in_degrees(path, shapely.from_wkb(wkb), about["crs"]), rows)


def _in_degrees(path: Path, shapes: Any, crs: str | None) -> list[Any]:
    # An edge that is straight in this CRS is curved on a scene.
    lengths = np.nan_to_num(shapely.length(shapes))
    shapes[lengths > 0] = shapely.segmentize(shapes[lengths > 0], lengths[lengths > 0] / _EDGES_A_SHAPE)
    to_degrees = Transformer.from_crs(crs or "EPSG:4326", "EPSG:4326", always_xy=True)
    shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all():
        raise SeaglintError(
            f"{path}: its coordinates do not fit {'its CRS' if crs else 'degrees, and it names no CRS'}. "
            "Save it again with the right CRS (a Shapefile's is in its .prj)."
        )
    return list(shapes)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SeaglintError(f"{path}: over the limit of {MAX_BYTES // 2**30} GB for labels. Split the file.")
