"""The class raster and the findings after verdicts, from the unreviewed ones and without the scene."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.features import rasterize
from rasterio.io import MemoryFile

from seaglint.chips.class_names import split_labels
from seaglint.maps.geojson import Feature, to_geometries, traced
from seaglint.readers.geolocation import Grid
from seaglint.results import UNKNOWN
from seaglint.scanning.verdicts.outlines import intersecting_pairs
from seaglint.scanning.verdicts.reviewed import DRAWN, PROMOTED, ReviewedScan, final_label
from seaglint.scanning.verdicts.store import CONFIRMED, LOOKALIKE, UNSURE


@dataclass(frozen=True)
class ClassMap:
    codes: NDArray[np.uint16]
    legend: list[str]
    """What codes 1 and up mean."""
    colours: list[str]
    crs: Any
    transform: Any

    @classmethod
    def read(cls, tiff: bytes) -> Self:
        with MemoryFile(tiff) as memory, memory.open() as raster:
            tags, palette = raster.tags(), raster.colormap(1)
            legend = [tags[f"CLASS_{code + 1}"] for code in range(sum("CLASS_" in tag for tag in tags))]
            colours = ["#" + bytes(palette[code + 1][:3]).hex() for code in range(len(legend))]
            return cls(raster.read(1).astype(np.uint16), legend, colours, raster.crs, raster.transform)

    def shapes(self, features: Sequence[Feature]) -> Any:
        """In the raster's own coordinates."""
        to_map = Transformer.from_crs(4326, self.crs.to_wkt(), always_xy=True).transform
        found = np.array([shapely.geometry.shape(feature["geometry"]) for feature in features], object)
        # The buffer closes the cut at 180°, and the hairline between tiles that share an edge.
        return shapely.buffer(shapely.transform(found, to_map, interleaved=False), 1, join_style="mitre")

    def sea_under(self, outlines: Any, touched: bool = False) -> NDArray[np.bool_]:
        if not len(outlines):
            return np.zeros(self.codes.shape, bool)
        burnt = rasterize(outlines, self.codes.shape, transform=self.transform, all_touched=touched)
        return np.asarray((burnt > 0) & (self.codes > 0))

    def outline(self, cells: NDArray[np.bool_]) -> dict[str, Any]:
        rows, columns = (np.linspace(0, side, 33) for side in cells.shape)
        x, y = self.transform * np.meshgrid(columns, rows)
        to_lonlat = Transformer.from_crs(self.crs.to_wkt(), 4326, always_xy=True).transform
        # The tolerance takes out the steps of a slanted edge.
        smooth = shapely.segmentize(shapely.simplify(traced(cells, 0, 0), 1), 16)
        return to_geometries([smooth], Grid.of(rows, columns, *to_lonlat(x, y)))[0]


def repainted(base: ClassMap, scan: ReviewedScan) -> tuple[NDArray[np.uint16], list[str]]:
    """The codes, and a legend that ends with any class that analysts have added."""
    codes, legend = base.codes.copy(), list(base.legend)

    def paint(cells: NDArray[np.bool_], label: str) -> None:
        if label not in legend:
            legend.append(label)
        codes[cells] = legend.index(label) + 1

    def under(features: list[Feature], touched: bool = False) -> NDArray[np.bool_]:
        return base.sea_under(base.shapes(features), touched)

    def was(label: str) -> NDArray[np.bool_]:
        return np.asarray(base.codes == (base.legend.index(label) + 1 if label in base.legend else -1))

    changes, by_hand = defaultdict(list), defaultdict(list)
    for tile in scan.tiles:
        own = tile["properties"]
        if own.get("reviewed_label"):
            by_hand[own["reviewed_label"]].append(tile)
        elif own["dismissed"] and final_label(own) != own["label"]:
            changes[own["label"], final_label(own)].append(tile)
    for (old, new), tiles in changes.items():
        still = [tile for tile in scan.tiles if final_label(tile["properties"]) == old]
        paint(under(tiles, True) & was(old) & ~under(still), new)
    for label, tiles in by_hand.items():
        paint(under(tiles), label)
    # A slick that stands is painted last, so that no verdict on its neighbour or its tile rubs it out.
    for slick in sorted(scan.slicks, key=lambda slick: slick["properties"]["review"] != LOOKALIKE):
        own, cells = slick["properties"], under([slick], True)
        if own["review"] == LOOKALIKE:
            # The scan's cells are not the raster's, so an outline was painted up to a pixel wider.
            near = base.sea_under(shapely.buffer(base.shapes([slick]), base.transform.a), True)
            paint(near & was(own["label"]) & (codes == base.codes), own["reviewed_label"] or LOOKALIKE)
        else:
            added = own["review"] == CONFIRMED or own.get("origin") in (DRAWN, PROMOTED)
            paint(cells if added else cells & was(own["label"]), own["label"])
    return codes, legend


def regrouped(findings: Sequence[Feature], base: ClassMap, scan: ReviewedScan) -> list[Feature]:
    """Findings that hold or touch a changed tile are merged afresh. Each gains its slicks' `review`."""
    own = [tile["properties"] for tile in scan.tiles]
    changed = [
        one["reviewed_label"] or final_label(one) != one["label"] or (one["dismissed"] and one.get("alert"))
        for one in own
    ]
    labels = {name for i, one in enumerate(own) if changed[i] for name in (one["label"], final_label(one))}
    kept = list(findings)
    for label in sorted(labels - {"", LOOKALIKE}):
        listed = [label not in scan.record.model.background or one.get("alert") for one in own]
        members = [i for i, one in enumerate(own) if listed[i] and label in (one["label"], final_label(one))]
        for patch in _patches(base, scan, members):
            if not any(changed[i] for i in patch):
                continue
            ids = {own[i]["tile_id"] for i in patch}
            kept = [
                f for f in kept if f["properties"]["label"] != label or f["properties"]["tile_id"] not in ids
            ]
            plain = label in scan.record.model.background
            left = [i for i in patch if final_label(own[i]) == label and not (plain and changed[i])]
            for part in _patches(base, scan, left):
                kept += _finding(base, scan, part, [i for i in part if changed[i]])
    states = defaultdict(set)
    for slick, index in intersecting_pairs(scan.slicks, kept):
        if scan.slicks[slick]["properties"]["label"] == kept[index]["properties"]["label"]:
            states[index].add(scan.slicks[slick]["properties"]["review"])
    for index, finding in enumerate(kept):
        review = next((state for state in (CONFIRMED, UNSURE) if state in states[index]), "")
        kept[index] = {**finding, "properties": {"review": "", **finding["properties"]}}
        kept[index]["properties"]["review"] = review or kept[index]["properties"]["review"]
    return sorted(kept, key=lambda f: (not f["properties"].get("alert"), f["properties"]["label"] == UNKNOWN))


def _patches(base: ClassMap, scan: ReviewedScan, members: list[int]) -> Iterator[list[int]]:
    boxes = base.shapes([scan.tiles[index] for index in members])
    # Shrinking parts tiles that touch only at a corner.
    tree, whole = shapely.STRtree(shapely.point_on_surface(boxes)), shapely.union_all(boxes).buffer(-5)
    for part in shapely.get_parts(whole):
        if len(found := tree.query(part, "contains")):
            yield [members[index] for index in sorted(found)]


def _finding(base: ClassMap, scan: ReviewedScan, members: list[int], changed: list[int]) -> list[Feature]:
    cells = base.sea_under(base.shapes([scan.tiles[index] for index in members]))
    unchanged = [scan.tiles[index]["properties"] for index in members if index not in changed]
    best = max(unchanged, key=lambda one: one.get("confidence") or 0, default=None)
    tile = best or scan.tiles[changed[0]]["properties"]
    label, properties = final_label(tile), {}
    if watched := split_labels(scan.record.settings.watch or ""):
        name = label if label in watched else watched[0]
        scores = [one.get(f"p_{name}") or 0 for one in unchanged]
        alert = label in watched or any(one.get("alert") for one in unchanged)
        properties = {"alert": alert, "watched": name, "alert_score": max(scores, default=None)}
    properties |= {
        "confidence": best["confidence"] if best and label != UNKNOWN else None,
        "typicality": best["typicality"] if best else None,
        "scene": scan.record.scene,
        "time": scan.record.time,
        "tiles": len(members),
        "tile_area_km2": round(float(cells.sum()) * base.transform.a**2 / 1e6, 1),
        **{name: tile[name] for name in ("tile_id", "lon", "lat")},
        "review": "relabelled" if changed else "",
    }
    if not cells.any():
        return []
    return [
        {"type": "Feature", "geometry": base.outline(cells), "properties": {"label": label, **properties}}
    ]
