"""Which folder is a scene's, and whether the scan in it is the one that is asked for."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from itertools import chain, count
from pathlib import Path

from seaglint.archive.archive import Archive, Listing
from seaglint.archive.folder import JOURNAL, LISTS, SOURCES, TRACKS, is_scan
from seaglint.catalogues.inputs import same_input
from seaglint.catalogues.local_files import same_content
from seaglint.errors import SeaglintError
from seaglint.exports.geojson import OPENING
from seaglint.findings.record import FileRecord, Provenance, ScanRecord
from seaglint.output_folder import CHECKSUMS, OutputFolder
from seaglint.readers.dates import day_as_midnight, is_day
from seaglint.scenes.options import SceneOptions

_FORMAT_1_OVERLAP = 0.5


class SceneFolders:
    """With no `archive`, it only keeps the scenes' names apart."""

    def __init__(self, archive: Archive | None) -> None:
        self.archive = archive
        self.planned: dict[str, Provenance] = {}

    @property
    def stored(self) -> Mapping[str, Listing]:
        return self.archive.scans if self.archive else {}

    def name_for(self, asked: Provenance) -> str:
        """The folder of this scene, or of an earlier version of its file, or else the first that is free."""
        known: dict[str, Provenance | Listing] = {**self.planned, **self.stored}
        for is_its_own in (_same_scene, _same_file):
            if names := [name for name, other in known.items() if is_its_own(other, asked)]:
                return max(
                    names,
                    key=lambda n: (known[n].input.path == asked.input.path, n == known[n].scene_id.name),
                )
        return self.free_name(asked.scene, asked.input.path + asked.input.part)

    def free_name(self, name: str, source: str) -> str:
        # Some file systems ignore case.
        scanned_as = (scan.scene_id.name for scan in self.stored.values())
        taken = {other.casefold() for other in (*self.planned, *self.stored, *scanned_as, *LISTS, JOURNAL)}
        distinct = distinct_name(name, source)
        names = chain((name, distinct), (f"{distinct}-{number}" for number in count(2)))
        return next(n for n in names if n.casefold() not in taken and not self._is_file(n))

    def _is_file(self, name: str) -> bool:
        return bool(self.archive and (self.archive.maps / name).is_file())


def distinct_name(name: str, source: str) -> str:
    """For a scene whose name another has taken."""
    return f"{name}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}"


def check_out(out: Path, overwrite: bool, inputs: Iterable[object]) -> None:
    """Refuse a folder that cannot be written, or in which a list of the user's has the name of a scan's."""
    OutputFolder(out, LISTS, True, inputs)
    if overwrite or not out.is_dir() or (out / CHECKSUMS).exists() or any(map(is_scan, out.iterdir())):
        return
    for path in filter(Path.is_file, (out / name for name in LISTS if name not in (SOURCES, TRACKS))):
        with path.open(encoding="utf-8", errors="replace") as file:
            if not file.readline(1000).startswith(("scene,status,path,", OPENING)):
                raise SeaglintError(f"{path} is not a scan's. Move it, or add --overwrite.")


def refuse_other_scan(folder: Path, record: ScanRecord, asked: Provenance) -> None:
    """Raise, naming what differs, unless `record` is of the scan that is asked for."""
    settings = [name for name, value in asked.settings if _differs(getattr(record.settings, name), value)]
    # A default that has changed since is no reason to scan an archive again.
    earlier_starter = record.model.name == asked.model.name == "starter" and record.seaglint != asked.seaglint
    other_model = record.model.fingerprint != asked.model.fingerprint and not earlier_starter
    overlaps = record.settings.overlap, asked.settings.overlap
    implied = {
        "overlap": record.input.checksum is None and overlaps == (_FORMAT_1_OVERLAP, SceneOptions.overlap),
        "time": asked.settings.time is None or _instant(asked.settings.time) == _instant(record.time),
        "miss_rate": other_model or "watch" in settings,
        "false_unknown_rate": other_model,
        "tile_km": other_model,
        # A scan of the whole scene holds any area.
        "area": record.settings.extent in (None, asked.settings.extent),
        "bbox": record.settings.extent is None and bool(asked.input.catalogue),
    }
    changes = (
        [] if same_input(record.input, record.time, asked.input, asked.time) else ["version of the input"]
    )
    changes += ["model"] if other_model else []
    changes += [f"--{name.replace('_', '-')}" for name in settings if not implied.get(name)]
    if changes:
        raise SeaglintError(
            f"{folder} holds a scan with another {' and another '.join(changes)}. "
            "Choose another --out, or add --overwrite."
        )


def _differs(recorded: object, asked: object) -> bool:
    if isinstance(recorded, FileRecord) and isinstance(asked, FileRecord):
        return not same_content(recorded, asked)
    return recorded != asked


def _same_scene(known: Provenance | Listing, asked: Provenance) -> bool:
    """Equal pixels under the names of two dates are two scenes."""
    if known.input.catalogue or asked.input.catalogue:
        return same_input(known.input, known.time, asked.input, asked.time)
    agree = known.input.path == asked.input.path or not _other_time(known.time, asked.time)
    return known.input.part == asked.input.part and agree and same_content(known.input, asked.input)


def _same_file(known: Provenance | Listing, asked: Provenance) -> bool:
    same_path = (known.input.path, known.input.part) == (asked.input.path, asked.input.part)
    return same_path and bool(asked.input.size) and not _other_time(known.time, asked.time)


def _other_time(first: str | None, second: str | None) -> bool:
    if not (first and second):
        return False
    return first[:10] != second[:10] if is_day(first) or is_day(second) else first != second


def _instant(time: str | None) -> str | None:
    return time and day_as_midnight(time)
