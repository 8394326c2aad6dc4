"""Match each label to the scene that it was drawn on. Slicks move, so lying on a scene is not enough."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
import shapely

from seaglint.errors import SeaglintError
from seaglint.labels.annotations import Annotation, LabelFile
from seaglint.readers.band import Band
from seaglint.readers.dates import ONE_PASS, day_comes_first, read_when

_ENDINGS = re.compile(r"(_cog|\.(safe|zip|tiff?|vrt|nc|img|jp2|dim)|[/\\]manifest|[/\\])+$")
_TIMESTAMP = re.compile(r"(?<!\d)\d{8}t\d{6}(?!\d)")


@dataclass(frozen=True, eq=False)
class GivenScene:
    """A scene that was given. One that cannot be read has no band, and is still matched by name."""

    names: tuple[str, ...]
    band: Band | None

    @property
    def acquired(self) -> datetime | None:
        return datetime.fromisoformat(self.band.acquired) if self.band and self.band.acquired else None

    def covers(self, one: Annotation) -> bool:
        if self.band is None:
            return False
        rows, columns = self.band.grid.locate(*shapely.get_coordinates(one.shape).T)
        points = np.column_stack([rows, columns])[np.isfinite(rows)]
        return bool(shapely.multipoints(points).convex_hull.intersects(shapely.box(0, 0, *self.band.shape)))


def match_scenes(
    files: Sequence[LabelFile], scenes: Sequence[GivenScene], known: Mapping[int, Sequence[GivenScene]]
) -> list[list[Annotation]]:
    """Each scene's annotations. `known` holds the scenes of some files, by the file's position."""
    own: dict[GivenScene, list[Annotation]] = {scene: [] for scene in scenes}
    for position, labels in enumerate(files):
        paired = [scenes[position]] if len(files) == len(scenes) else []
        default = scenes if len(scenes) == 1 else _named_by_file(labels, scenes) or paired
        matches = repeat(known[position]) if position in known else _scenes_of(labels, scenes, default)
        for one, matched in zip(labels.annotations, matches, strict=False):
            for scene in matched:
                own[scene].append(one)
    return list(own.values())


def _scenes_of(
    labels: LabelFile, scenes: Sequence[GivenScene], default: Sequence[GivenScene]
) -> list[Sequence[GivenScene]]:
    day_first = day_comes_first({one.time for one in labels.annotations})
    one_time = len({one.time for one in labels.annotations}) == 1

    @cache
    def stated(name: str, time: str) -> list[GivenScene]:
        named = _by_name(name, scenes) if name else list(scenes)
        if not time or (name and len(named) == 1):
            return named
        when = read_when(time, day_first)
        undated = [scene for scene in named if scene.band and not scene.acquired]
        if undated and one_time and list(default) == undated:
            return undated
        # A scene may have been renamed, and its exact time still tells it.
        among = named or (scenes if when.exact else [])
        found = [scene for scene in among if scene.acquired and when.holds(scene.acquired)]
        if undated and not found:
            raise SeaglintError(
                f"it is dated {time}, and the time of {undated[0].names[0]} is not known. Give it with "
                "--time, or add a scene field to the labels."
            )
        return found

    matched: dict[Annotation, Sequence[GivenScene]] = {}
    for one in labels.annotations:
        if one.scene or one.time:
            try:
                matched[one] = _one_pass(one, stated(one.scene, one.time))
            except SeaglintError as error:
                raise SeaglintError(f"{one.where}: {error}") from error
    if len(default) != 1 or any(list(found) != list(default) for found in matched.values()):
        if unmatched := next((one for one in labels.annotations if one.label and one not in matched), None):
            raise SeaglintError(
                f"{unmatched.where}: it does not say which scene it was drawn on. Fill in a scene or time "
                "field, or give one --labels for each scene, in order."
            )
        default = scenes
    return [matched.get(one, default) for one in labels.annotations]


def _one_pass(one: Annotation, found: list[GivenScene]) -> list[GivenScene]:
    """Slices of one pass can share a label; two passes over the same place cannot."""
    if len(found) < 2 or not one.label:
        return found
    found = [scene for scene in found if scene.covers(one)]
    times = [scene.acquired for scene in found if scene.acquired]
    if len(found) > 1 and (len(times) < len(found) or max(times) - min(times) > ONE_PASS):
        raise SeaglintError(
            f'"{one.scene or one.time}" fits both {found[0].names[0]} and {found[-1].names[0]}. '
            "Give the label its scene's whole name, or the hour as well."
        )
    return found


def _by_name(text: str, scenes: Sequence[GivenScene]) -> list[GivenScene]:
    name = _plain(text)
    if same := [scene for scene in scenes if name in map(_plain, scene.names)]:
        return same
    # An export keeps its product's start time in its name, and a product's own XML holds that time.
    timestamp = _TIMESTAMP.search(name)
    return [
        s for s in scenes if timestamp and s.acquired and timestamp[0] == s.acquired.strftime("%Y%m%dt%H%M%S")
    ]


def _named_by_file(labels: LabelFile, scenes: Sequence[GivenScene]) -> list[GivenScene]:
    """`pass1.truth.geojson` is of `pass1.zip`, and `pass10.geojson` is not."""
    lengths = {
        scene: len(name)
        for scene in scenes
        for name in map(_plain, scene.names)
        if re.match(rf"{re.escape(name)}[\W_]", Path(labels.file).name.casefold())
    }
    longest = [scene for scene, length in lengths.items() if length == max(lengths.values())]
    return longest if len(longest) == 1 else []


def _plain(name: str) -> str:
    return re.split(r"[/\\]", _ENDINGS.sub("", name.casefold()))[-1]
