"""The scans in some folders: each scene once, with its verdicts, and grouped into passes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Self

from seaglint.archive.archive import Archive, FoundScans
from seaglint.archive.known_faults import rescan_advice
from seaglint.archive.reviewed import ReviewedScan
from seaglint.errors import SeaglintError
from seaglint.findings.record import ScanRecord
from seaglint.progress import log
from seaglint.readers.dates import ONE_PASS, day_as_midnight
from seaglint.readers.time_range import TimeRange
from seaglint.scenes.box import Box

_LONGEST_PASS = timedelta(minutes=45)
"""Under half an orbit, so that a satellite cannot be back over a place."""


@dataclass(frozen=True)
class DatedScan:
    """The little that is kept of each record."""

    archive: Archive
    name: str
    time: datetime
    extent: tuple[str, str, Box | str | None]
    """Its day, its part of its file, and its box or area."""
    checksum: str | None
    file: tuple[str, int]
    outlined: bool

    @classmethod
    def of(cls, archive: Archive, name: str, record: ScanRecord, time: str) -> Self:
        source, start = record.input, datetime.fromisoformat(day_as_midnight(time))
        extent, file = (time[:10], source.part, record.settings.extent), (Path(source.path).name, source.size)
        return cls(archive, name, start, extent, source.checksum, file, record.has_outlines)

    @property
    def folder(self) -> Path:
        return self.archive.maps / self.name


@dataclass(frozen=True)
class ArchivedScene:
    scans: tuple[DatedScan, ...]
    """The first is the one that is counted."""

    @property
    def time(self) -> datetime:
        return self.scans[0].time

    def read(self) -> ReviewedScan:
        """With the verdicts of all its scans. Of two on one slick, the later counts."""
        first, *others = (scan.archive.reviewed(scan.name) for scan in self.scans)
        entries = (entry for scan in others for entry in filter(scan.is_of_this_scene, scan.entries))
        return first.adding(replace(entry, scene=first.record.scene_id) for entry in entries)


@dataclass(frozen=True)
class Passes:
    passes: Sequence[Sequence[ArchivedScene]]
    """In order of time."""
    undated: Sequence[Path]
    problems: Sequence[str]
    root: str
    """What all its absolute paths begin with. A page that is passed on leaves it out."""


def group_passes(
    found: Sequence[FoundScans], problems: Sequence[str], when: TimeRange = TimeRange()
) -> Passes:
    """`problems` are those that were met in finding the scans."""
    unread, undated, dated, outdated = list(problems), [], [], []
    for archive, name in ((archive, name) for archive, names in found for name in names):
        if (time := archive.scans[name].time) and not when.holds(time):
            continue
        try:
            record = archive.record(name)
        except SeaglintError as error:
            unread.append(str(error))
            continue
        if record.status == "done" and record.time:
            dated.append(DatedScan.of(archive, name, record, record.time))
            outdated += [f"{archive.maps / name}: {advice}"] if (advice := rescan_advice(record)) else []
        elif record.status == "done":
            undated.append(archive.maps / name)
    if undated:
        log.warning(
            "Scenes left out because their time is not known: %d. Scan them with --time and --overwrite.",
            len(undated),
        )
    if outdated:
        log.warning(
            "Scans that this release would make differently: %d. The first is %s", len(outdated), outdated[0]
        )
    root = os.path.commonpath(
        [str(archive.maps) for archive, _ in found if archive.maps.is_absolute()] or [""]
    )
    return Passes(list(_passes(_scenes(dated))), undated, unread, root + os.sep if root[1:] else "")


def _scenes(scans: Sequence[DatedScan]) -> list[ArchivedScene]:
    """In order of time. Of a scene's scans, the newest that outlined slicks comes first."""
    # Where a scan has no checksum, its file's name and size tell which later scan is of the same scene.
    checksums = {(scan.extent, scan.file): scan.checksum for scan in scans if scan.checksum}
    by_scene = defaultdict(list)
    for scan in sorted(scans, key=lambda s: (s.outlined, s.archive.scans[s.name].scanned_at), reverse=True):
        by_scene[scan.extent, scan.checksum or checksums.get((scan.extent, scan.file)) or scan.file].append(
            scan
        )
    scenes = [ArchivedScene(tuple(of_scene)) for of_scene in by_scene.values()]
    return sorted(scenes, key=lambda scene: (scene.time, scene.scans[0].name))


def _passes(scenes: Sequence[ArchivedScene]) -> Iterator[Sequence[ArchivedScene]]:
    """Slices follow one another within minutes. Those of several satellites can for hours, and are split."""
    gaps = [later.time - earlier.time for earlier, later in pairwise(scenes)]
    cuts = [index + 1 for index, gap in enumerate(gaps) if gap > ONE_PASS]
    runs = list(pairwise([0, *cuts, len(scenes)]))[::-1] if scenes else []
    while runs:
        start, stop = runs.pop()
        if scenes[stop - 1].time - scenes[start].time <= _LONGEST_PASS:
            yield scenes[start:stop]
        else:
            cut = 1 + max(range(start, stop - 1), key=gaps.__getitem__)
            runs += [(cut, stop), (start, cut)]
