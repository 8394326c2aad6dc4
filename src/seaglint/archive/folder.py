"""The names of the files in a folder of maps, and finding the scans in one."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from seaglint.errors import UsageError

RESULT, PIXELS = "result.zip", "pixels.tif"
"""In a scene's folder: what the model found, and the pixels that it saw."""
JOURNAL, CACHE = "verdicts.sqlite", ".seaglint-cache.sqlite"

# All other files are exports.
RECORD, REVIEWS, REPORT = "scan.json", "reviews.json", "report.html"
SLICKS, LOOKALIKES, TILES = "slicks.geojson", "lookalikes.geojson", "tiles.geojson"
FEATURES, LINES, TARGETS, UNMATCHED = (
    "features.geojson",
    "lines.geojson",
    "targets.geojson",
    "unmatched.geojson",
)
CLASSES, VISIBILITY, SLICK_KML = "classes.tif", "visibility.tif", "slicks.kml"
FINDINGS, SLICK_TABLE, SCENES = "findings.geojson", "slicks.csv", "scenes.csv"
SOURCES, TRACKS = "sources.csv", "tracks.geojson"
LISTS = (FINDINGS, SLICKS, SLICK_TABLE, SLICK_KML, SOURCES, TRACKS, SCENES)
"""The exports of the top folder, which cover all its scans. Two come only once there are leads."""
SCENE_EXPORTS = (
    *(RECORD, REVIEWS, REPORT, SLICKS, LOOKALIKES, TILES, FEATURES, LINES, TARGETS, UNMATCHED),
    *(CLASSES, f"{CLASSES}.aux.xml", VISIBILITY, SLICK_KML),
)
EDITABLE_IN_SCAN, EDITABLE_LISTS = (SLICKS, LOOKALIKES, TILES), (SLICKS, SLICK_TABLE)


def is_scan(folder: Path) -> bool:
    """Whether it is one scene's folder, whole or not."""
    return _holds_scan([name for name in (RESULT, RECORD, TILES, CLASSES) if (folder / name).is_file()])


def scan_folders(top: Path) -> list[Path]:
    """Every scene's folder in or below `top`, whole or not."""
    folders = []
    for folder, below, files in os.walk(top):
        if _holds_scan(files):
            folders.append(Path(folder))
            below.clear()
        below[:] = sorted(name for name in below if not name.startswith("."))
        folders += [link for name in below if (link := Path(folder, name)).is_symlink() and is_scan(link)]
    if not folders:
        raise UsageError(f"{top}: no scan is in or below it. Give the --out folder of `seaglint scan`.")
    return folders


def is_maps(folder: Path) -> bool:
    """Whether scans were written to this folder, and not merely moved there."""
    return any((folder / name).is_file() for name in (SCENES, JOURNAL, CACHE))


def file_states(folder: Path | str, names: Iterable[str]) -> str:
    """Changes whenever one of the files does. It only tells when they are worth reading again."""
    states = []
    for name in names:
        try:
            stat = os.stat(f"{folder}/{name}")  # noqa: PTH116 (several times faster over a large archive)
            states.append(f"{stat.st_ino} {stat.st_size} {stat.st_ctime_ns} {stat.st_mtime_ns}")
        except OSError:
            states.append("")
    return ",".join(states)


def _holds_scan(files: Collection[str]) -> bool:
    return RESULT in files or RECORD in files or (TILES in files and CLASSES in files)
