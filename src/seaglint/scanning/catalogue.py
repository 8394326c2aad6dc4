"""The scans in an output folder: which folder is a scene's, and whether its scan is the one asked for."""

import hashlib
import os
from itertools import chain, count
from pathlib import Path

from seaglint.errors import SeaglintError
from seaglint.scanning.folder import INDEX_FILES
from seaglint.scanning.identity import same_content
from seaglint.scanning.record import RECORD, FileRecord, Provenance, ScanRecord, read_record
from seaglint.scenes.options import SceneOptions

_FORMAT_1_OVERLAP = 0.5


class Catalogue:
    """With no `out`, it only keeps the scenes' names apart."""

    def __init__(self, out: Path | None) -> None:
        self.out = out
        self.stored: dict[str, ScanRecord] = {}
        self.planned: dict[str, Provenance] = {}
        self._read_at: dict[str, tuple[int, int]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Read what other runs have written meanwhile."""
        files = sorted(self.out.glob(f"*/{RECORD}")) if self.out else []
        now = {}
        for file in files:
            try:
                stat = file.stat()
            except OSError:
                continue
            now[file.parent.name] = stat.st_ino, stat.st_mtime_ns
        same = {name: record for name, record in self.stored.items() if now.get(name) == self._read_at[name]}
        records = {name: same.get(name) or read_record(self.out / name) for name in now} if self.out else {}
        self.stored, self._read_at = {name: record for name, record in records.items() if record}, now

    def name_for(self, asked: Provenance) -> str:
        """The folder of this scene, or of an earlier version of its file, or else the first that is free."""
        known = self.planned | self.stored
        for is_its_own in (_same_scene, _same_file):
            own = [name for name, other in known.items() if is_its_own(other, asked)]
            if own:
                return max(own, key=lambda name: known[name].input.path == asked.input.path)
        return self.free_name(asked.scene, asked.input.path + asked.input.part)

    def free_name(self, name: str, source: str) -> str:
        # Some file systems ignore case.
        taken = {other.casefold() for other in (*self.planned, *self.stored, *INDEX_FILES)}
        own = distinct_name(name, source)
        names = chain((name, own), (f"{own}-{number}" for number in count(2)))
        return next(
            n for n in names if n.casefold() not in taken and not (self.out and (self.out / n).is_file())
        )


def distinct_name(name: str, source: str) -> str:
    """For a scene whose name another has taken."""
    return f"{name}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}"


def refuse_other_scan(folder: Path, record: ScanRecord, asked: Provenance) -> None:
    """Raise, naming what differs, unless `record` is of the scan that is asked for."""
    settings = [name for name, value in asked.settings if _differs(getattr(record.settings, name), value)]
    # A default that has changed since is no reason to scan an archive again.
    other_model = record.model.fingerprint != asked.model.fingerprint and not (
        record.model.name == asked.model.name == "starter"
        and (record.seaglint, record.format_version) != (asked.seaglint, asked.format_version)
    )
    overlaps = record.format_version, record.settings.overlap, asked.settings.overlap
    implied = {
        "overlap": overlaps == (1, _FORMAT_1_OVERLAP, SceneOptions.overlap),
        "time": asked.settings.time in (None, record.time),
        "miss_rate": other_model or "watch" in settings,
        "false_unknown_rate": other_model,
        "tile_km": other_model,
    }
    changes = ["version of the input"] * (not same_content(record.input, asked.input))
    changes += ["model"] * other_model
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


def _same_scene(one: Provenance, asked: Provenance) -> bool:
    """Equal pixels under the names of two dates are two scenes."""
    agree = one.input.path == asked.input.path or not _other_time(one, asked)
    return one.input.part == asked.input.part and agree and same_content(one.input, asked.input)


def _same_file(one: Provenance, asked: Provenance) -> bool:
    same_path = (one.input.path, one.input.part) == (asked.input.path, asked.input.part)
    return same_path and bool(asked.input.size) and not _other_time(one, asked)


def _other_time(one: Provenance, other: Provenance) -> bool:
    return bool(one.time and other.time and one.time != other.time)
