"""A scan with its verdicts applied: those that are stored, and those typed into its files since."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import Feature
from seaglint.scanning.folder import LOOKALIKES, SLICKS, TARGETS, TILES, read_features
from seaglint.scanning.record import ScanRecord, require_record
from seaglint.scanning.verdicts.gis_edits import FIELDS, edited_verdict
from seaglint.scanning.verdicts.outlines import drawn_outline, intersecting_pairs, same_outlines
from seaglint.scanning.verdicts.parse import ReviewLabels, id_of, is_tile
from seaglint.scanning.verdicts.store import (
    CONFIRMED,
    LOOKALIKE,
    Verdict,
    VerdictStore,
    content_keys,
    current_verdict,
    in_force,
    timestamp,
)

DRAWN, PROMOTED = "drawn", "promoted"
_MEASURES = ("lon", "lat", "area_km2", "length_km", "bearing_deg", "nearest_target_km")
_UNMEASURED = ("damping_db", "confidence", "typicality", "grade", "wind_ms", "wind_source")


def final_label(tile: Mapping[str, Any]) -> str:
    """What a tile counts as. Under a slick that was dismissed with no class, that is `lookalike`."""
    return str(tile.get("reviewed_label") or tile.get("final_label") or tile["label"] or "")


def subject_of(feature: Feature) -> Feature:
    """What a verdict keeps of the slick or tile that it is given on."""
    own, kept = feature["properties"], ("slick_id", "tile_id", "label", "origin", *_MEASURES)
    return {**feature, "properties": {name: own[name] for name in kept if name in own}}


@dataclass(frozen=True)
class ReviewedScan:
    folder: Path
    record: ScanRecord
    files: Mapping[str, list[Feature]]
    """The slicks, look-alikes and tiles as they are on disk, by file name."""
    verdicts: tuple[Verdict, ...]

    @cached_property
    def labels(self) -> ReviewLabels:
        return ReviewLabels.of(self.record, [verdict.reviewed_label for verdict in self.verdicts])

    @cached_property
    def slicks(self) -> list[Feature]:
        """The model's, dismissed ones included; then those that analysts promoted, and drew."""
        blank = dict.fromkeys(("confidence", "typicality", "grade"))
        promoted = [
            _with(one, blank | {"label": one["properties"]["reviewed_label"], "origin": PROMOTED})
            for one in self.lookalikes
            if one["properties"]["review"] == CONFIRMED
        ]
        drawn = [one for one in map(self._reviewed, self._drawn) if one["properties"]["review"]]
        return [*map(self._reviewed, self._outlined), *promoted, *drawn]

    @cached_property
    def lookalikes(self) -> list[Feature]:
        return [self._reviewed(one) for one in self.files[LOOKALIKES] if id_of(one)]

    @cached_property
    def tiles(self) -> list[Feature]:
        """Once the scene has a verdict, each has a `final_label`, which follows the slicks on it."""
        tiles = self.files[TILES]
        if not self.verdicts:
            return tiles
        slicks, labels = [one["properties"] for one in self.slicks], {}
        changing = any(one["review"] == LOOKALIKE or one.get("origin") in (DRAWN, PROMOTED) for one in slicks)
        on_tile = defaultdict(list)
        for slick, tile in intersecting_pairs(self.slicks if changing else [], tiles):
            on_tile[tile].append(slicks[slick])
        cleared = {index for index, met in on_tile.items() if all(one["review"] == LOOKALIKE for one in met)}
        for index, met in on_tile.items():
            kept = [one for one in met if one["review"] != LOOKALIKE]
            label = tiles[index]["properties"]["label"]
            if added := [one for one in kept if one.get("origin") in (DRAWN, PROMOTED)]:
                labels[index] = added[0]["label"]
            elif index in cleared and (dismissed := [one for one in met if one["label"] == label]):
                labels[index] = dismissed[0]["reviewed_label"] or LOOKALIKE
        return [
            _with(tile, {"final_label": label, "dismissed": index in cleared})
            for index, tile in enumerate(map(self._reviewed, tiles))
            for label in [
                tile["properties"]["reviewed_label"] or labels.get(index, tile["properties"]["label"])
            ]
        ]

    @cached_property
    def unmatched(self) -> list[Feature]:
        """Verdicts on outlines that the scan no longer has."""
        earlier = map(self._reviewed, self._matched[1])
        return [one for one in earlier if one["properties"]["reviewed_at"]]

    @property
    def history(self) -> Mapping[str, list[Verdict]]:
        """By the id of the slick or tile that each verdict now belongs to."""
        return self._matched[0]

    @cached_property
    def by_id(self) -> dict[str, Feature]:
        features = (*self.files[TILES], *self._drawn, *self.files[LOOKALIKES], *self._outlined)
        return {id_of(feature): feature for feature in features if id_of(feature)}

    def adding(self, verdicts: Iterable[Verdict]) -> Self:
        added = [replace(verdict, content=content_keys(self.record)[0]) for verdict in verdicts]
        return replace(self, verdicts=(*self.verdicts, *added)) if added else self

    def drawn(self, geometry: dict[str, Any]) -> Feature:
        """A slick for a hand-drawn outline. Its id is made from its position."""
        slick = drawn_outline(geometry, read_features(self.folder / TARGETS) or [])
        name = "{}_drawn_{lat:.4f}_{lon:.4f}".format(self.record.scene, **slick["properties"])
        while name in self.by_id and self.by_id[name]["geometry"] != slick["geometry"]:
            name += "b"
        return _with(slick, {"slick_id": name, "label": self.labels.slick_classes[0], "origin": DRAWN})

    def edits_in(self, path: Path, rows: Iterable[Feature]) -> Iterator[Verdict]:
        """The verdicts in features of the file `path` that are not yet among this scan's."""
        for row in rows:
            if not any(row["properties"].get(name) for name in FIELDS):
                continue
            name, subject = id_of(row), self.by_id.get(id_of(row))
            if not subject and path.name == SLICKS and row["properties"].get("origin") != PROMOTED:
                is_new = not name or row["properties"].get("origin") == DRAWN
                subject = self.drawn(row["geometry"]) if is_new else None
            if subject:
                names = (name, id_of(subject))
                own = self.history.get(names[1], [])
                given = [v for v in self.verdicts if id_of(v.subject) in names and v not in own] + own
                saved_at = timestamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
                if one := edited_verdict(
                    row["properties"], subject_of(subject), given, self.labels, saved_at
                ):
                    yield one

    @cached_property
    def _outlined(self) -> list[Feature]:
        own = [one for one in self.files[SLICKS] if one["properties"].get("origin") not in (DRAWN, PROMOTED)]
        return [one for one in own if id_of(one)]

    @cached_property
    def _drawn(self) -> list[Feature]:
        """A drawn slick stands by itself, until a scan outlines it too."""
        keys, record = content_keys(self.record), self.record
        subjects = {id_of(one.subject): one.subject for one in in_force(self.verdicts) if one.content in keys}
        drawn = [one for one in subjects.values() if one["properties"].get("origin") == DRAWN]
        found = same_outlines(drawn, [*self._outlined, *self.files[LOOKALIKES]])
        blank = {"scene": record.scene, "time": record.time} | dict.fromkeys(_UNMEASURED)
        return [_with(one, blank) for one, index in zip(drawn, found, strict=True) if index is None]

    @cached_property
    def _matched(self) -> tuple[dict[str, list[Verdict]], list[Feature]]:
        keys, by_outline = content_keys(self.record), defaultdict[tuple[bool, str, str], list[int]](list)
        for index, one in enumerate(self.verdicts):
            outline = json.dumps(one.subject["geometry"])
            by_outline[one.content in keys, id_of(one.subject), outline].append(index)
        owners, lost = dict[int, str](), []
        for (same_scene, name, _), indices in by_outline.items():
            subject = self.verdicts[indices[0]].subject
            if same_scene and self.by_id.get(name, {}).get("geometry") == subject["geometry"]:
                owners |= dict.fromkeys(indices, name)
            else:
                lost.append((same_scene, subject, indices))
        unmatched = []
        for tile in (False, True):
            old = [one for one in lost if is_tile(one[1]) == tile]
            new = [feature for feature in self.by_id.values() if is_tile(feature) == tile]
            found = same_outlines([subject for _, subject, _ in old], new)
            for (same_scene, subject, indices), match in zip(old, found, strict=True):
                if same_scene and match is not None:
                    name = id_of(new[match])
                else:
                    name = f"{id_of(subject)}@{self.verdicts[indices[0]].number}"
                    scene = {"scene": self.record.scene, "time": self.record.time}
                    unmatched.append(_with(subject, {"tile_id" if tile else "slick_id": name} | scene))
                owners |= dict.fromkeys(indices, name)
        history = defaultdict(list)
        for index, verdict in enumerate(self.verdicts):
            history[owners[index]].append(verdict)
        return dict(history), unmatched

    def _reviewed(self, feature: Feature) -> Feature:
        verdict = current_verdict(self.history.get(id_of(feature), ()))
        fields = FIELDS[1:] if is_tile(feature) else FIELDS
        return _with(feature, {name: getattr(verdict, name, "") for name in fields})


def read_reviewed(folder: Path) -> ReviewedScan:
    """The scan in `folder`, with every verdict applied. Nothing is written."""
    record = require_record(folder)
    files = {name: outlines_in(folder / name) for name in (SLICKS, LOOKALIKES, TILES)}
    files[TILES] = [tile for tile in files[TILES] if id_of(tile)]
    for name, features in files.items():
        for own in (one["properties"] for one in features if id_of(one)):
            lost = [field for field in ("lon", "lat") if own.get(field) is None] or {"label"} - own.keys()
            if lost:
                raise SeaglintError(
                    f"{folder / name} has lost its field {min(lost)}. Restore it, or scan again."
                )
    verdicts = VerdictStore(folder.absolute().parent).history(folder.absolute().name, record)
    scan = ReviewedScan(folder, record, files, tuple(verdicts))
    for name, features in scan.files.items():
        scan = scan.adding(scan.edits_in(folder / name, features))
    return scan


def outlines_in(path: Path) -> list[Feature]:
    """A file's polygons, with the fields of a review in lower case, as not every GIS leaves them."""
    features = read_features(path)
    if features is None and path.exists():
        raise SeaglintError(f"{path} is not whole GeoJSON. Restore it, or scan the scene again.")
    return [
        {**feature, "properties": {k.lower() if k.lower() in FIELDS else k: v for k, v in own.items()}}
        if any(name.upper() in own or name.title() in own for name in FIELDS)
        else feature
        for feature in features or []
        if (own := feature.get("properties")) and "Polygon" in (feature.get("geometry") or {}).get("type", "")
    ]


def _with(feature: Feature, properties: Mapping[str, Any]) -> Feature:
    return {**feature, "properties": {**feature["properties"], **properties}}
