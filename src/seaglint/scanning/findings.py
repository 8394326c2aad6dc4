"""A scan as GeoJSON features: one for each tile, and one for each patch of neighbouring findings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from rasterio.features import shapes
from rasterio.transform import Affine

from seaglint.maps.geojson import Feature, to_geometries
from seaglint.results import UNKNOWN, Cell, Prediction
from seaglint.scanning.result import ScanResult, TileResult
from seaglint.scenes.scene import Scene
from seaglint.scenes.tiling import Tile

_LONGEST_EDGE_CELLS = 16


def tile_features(result: ScanResult) -> list[Feature]:
    scene, tiles = result.scene, [one.tile for one in result.tiles]
    outlines = to_geometries(_boxes(tiles, scene.extent), scene.grid)
    lons, lats = scene.grid.lonlat(*np.reshape([tile.centre for tile in tiles], (-1, 2)).T)
    features = []
    for one, outline, lon, lat in zip(result.tiles, outlines, lons.tolist(), lats.tolist(), strict=True):
        prediction = replace(one.prediction, units=scene.band.units, lon=lon, lat=lat)
        row = prediction.row(result.classes, watching=result.watched is not None)
        properties = {
            "tile_id": one.tile_id,
            "scene": result.name,
            "time": scene.band.acquired,
            **{name: _rounded(value) for name, value in row.items()},
            "sigma0_db": one.conditions.sigma0_db,
            "incidence": one.conditions.incidence,
            "above_noise_db": one.conditions.above_noise_db,
            "sea_share": one.conditions.sea_share,
            "tile_km": scene.tile_km,
            "reviewed_label": "",
        }
        features.append({"type": "Feature", "geometry": outline, "properties": properties})
    return features


def merged_features(result: ScanResult) -> list[Feature]:
    """Alerts, the likeliest first; known classes, the most confident first; the unknown, the oddest first."""
    scene, sea = result.scene, result.scene.sea & result.scene.inside
    rank = partial(_rank, watched=result.watched)
    patches = sorted((sorted(patch, key=rank) for patch in _patches(result)), key=lambda p: rank(p[0]))
    features = []
    for patch in patches:
        outline, area_km2 = _sea_under([one.tile for one in patch], scene, sea)
        best, (lon, lat) = patch[0].prediction, scene.grid.lonlat(*patch[0].tile.centre)
        properties = {
            "label": best.label,
            **(_alert(best, result.watched) if result.watched else {}),
            "confidence": None if best.label == UNKNOWN else _rounded(best.confidence),
            "typicality": _rounded(best.typicality),
            "scene": result.name,
            "time": scene.band.acquired,
            "tiles": len(patch),
            "tile_area_km2": round(area_km2, 1),
            "tile_id": patch[0].tile_id,
            "lon": _rounded(float(lon)),
            "lat": _rounded(float(lat)),
        }
        geometry = to_geometries([outline], scene.grid)[0]
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return features


def _alert(prediction: Prediction, watched: str) -> dict[str, Cell]:
    score = _rounded(prediction.probabilities[watched])
    return {"alert": bool(prediction.alert), "watched": watched, "alert_score": score}


def _rank(one: TileResult, watched: str | None) -> tuple[int, float]:
    prediction = one.prediction
    if watched and prediction.alert:
        return 0, -prediction.probabilities[watched]
    if prediction.label == UNKNOWN:
        return 2, prediction.score or 0
    return 1, -(prediction.confidence or 0)


def _patches(result: ScanResult) -> Iterator[list[TileResult]]:
    """Findings of one label that overlap or share an edge."""
    by_label = defaultdict(list)
    for one in filter(result.is_listed, result.tiles):
        label, alert = one.prediction.label, bool(one.prediction.alert)
        # One alert must not flag a whole field of look-alikes, nor be lost in it.
        by_label[label, alert and label != result.watched].append(one)
    for tiles in by_label.values():
        boxes = _boxes([one.tile for one in tiles], result.scene.extent)
        tree = shapely.STRtree(shapely.centroid(boxes))
        for part in shapely.get_parts(shapely.union_all(boxes)):
            yield [tiles[index] for index in sorted(tree.query(part, "contains"))]


def _sea_under(tiles: list[Tile], scene: Scene, sea: Any) -> tuple[Any, float]:
    top, left = (min(tile.cells[axis].start for tile in tiles) for axis in (0, 1))
    bottom, right = (max(tile.cells[axis].stop for tile in tiles) for axis in (0, 1))
    cells = np.zeros_like(sea[top:bottom, left:right])
    for tile in tiles:
        cells[Tile(tile.top - top, tile.left - left, tile.height, tile.width).cells] = True
    cells &= sea[top:bottom, left:right]
    # Half a cell's shift, undone below, because rasterio warns of a transform that does nothing.
    traced = shapes(cells.view(np.uint8), cells, transform=Affine.translation(left + 0.5, top))
    parts = [shapely.geometry.shape(part) for part, _ in traced]
    outline = shapely.transform(
        parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts),
        lambda points: np.minimum(points - (0.5, 0), scene.extent[::-1]),
    )
    # A long edge is straight on the image, and curved on the map.
    return shapely.segmentize(outline, _LONGEST_EDGE_CELLS), scene.area_km2(cells, top)


def _boxes(tiles: list[Tile], extent: tuple[float, float]) -> Any:
    corners = np.reshape([(t.top, t.left, t.top + t.height, t.left + t.width) for t in tiles], (-1, 2, 2))
    top, left, bottom, right = np.clip(corners, 0, extent).reshape(-1, 4).T
    return shapely.box(left, top, right, bottom)


def _rounded(value: Cell) -> Cell:
    if isinstance(value, float | np.floating):
        return round(float(value), 6) if math.isfinite(value) else None
    return value
