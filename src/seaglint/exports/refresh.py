"""Bring a folder's exports up to date: import what users typed into them, and write what is behind."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from seaglint.archive.archive import Archive, FoundScans, find_scans
from seaglint.archive.folder import LISTS, RECORD, SCENE_EXPORTS, SCENES, TILES, file_states
from seaglint.archive.importing.files import Imported, import_lists, import_scan
from seaglint.errors import SeaglintError
from seaglint.exports.layers import ScanLayers
from seaglint.exports.lists import list_parts, write_lists
from seaglint.filesystem import locked
from seaglint.output_folder import LOCK, OutputFolder, checksums, written_checksums
from seaglint.progress import track

EXPORTS_VERSION = 2
"""Raise it when an export changes, so that those of stored scans are made again."""
_STAMP, _FILES, _LAST_ENTRY, _TOP = "stamp", "files", "last entry", ""


def refresh(archive: Archive, only: Collection[str] | None = None) -> list[str]:
    """Make every export that is missing or behind. Gives the problems of those that could not be made.

    With `only`, just the folders of those scans are looked at, and the top folder's lists wait.
    """
    if not archive.writable:
        return _import_in_memory(archive)
    with locked(archive.maps / LOCK):
        archive.reload()
        return list(dict.fromkeys(_Refresh(archive, only).run()))


def open_scans(tops: Iterable[Path]) -> tuple[list[FoundScans], list[str]]:
    """The scans in or below some folders, with their exports up to date, and the problems that were met."""
    found = find_scans(tops)
    problems = [
        archive.damaged[name] for archive, names in found for name in names if name in archive.damaged
    ]
    problems += [problem for archive, _ in found for problem in refresh(archive)]
    return [
        FoundScans(archive, [n for n in names if n in archive.scans]) for archive, names in found
    ], problems


def current_in_cache(archive: Archive, stamps: Mapping[str, str]) -> set[str]:
    """Of the scans in `stamps`, those whose cached parts of the lists are up to date."""
    cached = archive.cache.read(_STAMP, stamps)
    return {name for name, stamp in stamps.items() if cached.get(name) == _versioned(stamp)}


class _Refresh:
    def __init__(self, archive: Archive, only: Collection[str] | None) -> None:
        self.archive, self.only, self.problems = archive, only, list[str]()

    def run(self) -> list[str]:
        archive, imported = self.archive, dict[str, Imported]()
        for name in self._behind():
            with self._collecting_problems():
                imported[name] = import_scan(archive, name)
        lists = self._import_lists() if self.only is None else None

        stamps = archive.stamps(self.only)
        names = sorted(imported.keys() | (stamps.keys() - current_in_cache(archive, stamps)))
        for name in track(names, "Writing maps", len(names)) if len(names) > 1 else names:
            with self._collecting_problems():
                self._export_scan(name, stamps[name], imported.get(name) or import_scan(archive, name))
        if self.only is None:
            with self._collecting_problems():
                self._export_lists(stamps, lists)
        return self.problems

    def _behind(self) -> Iterator[str]:
        """The scans with an export that is missing or edited, or that lacks an entry."""
        archive, stamps = self.archive, self.archive.stamps(self.only)
        current, states, verified = current_in_cache(archive, stamps), archive.cache.read(_FILES, stamps), {}
        for name in stamps:
            state = file_states(f"{archive.maps}/{name}", SCENE_EXPORTS).encode()
            if name in current and states.get(name) == state:
                continue
            if name in current and states.get(name) and _as_written(archive.maps / name, RECORD):
                verified[_FILES, name] = state
            else:
                yield name
        archive.cache.write(verified)

    def _export_scan(self, name: str, stamp: str, imported: Imported) -> None:
        from seaglint.exports.scene_files import write_scene_files

        archive, folder = self.archive, self.archive.maps / name
        layers = ScanLayers(archive.reviewed(name))
        parts = {(kind, name): part for kind, part in list_parts(layers).items()}
        # The lists follow even if the folder cannot be written. No state of its files means "try again".
        archive.cache.write(parts | {(_STAMP, name): _versioned(stamp), (_FILES, name): b""})
        write = partial(write_scene_files, layers=layers)
        if archive.is_linked_out(name) or self._write(OutputFolder(folder, [RECORD], True), write, imported):
            archive.cache.write({(_FILES, name): file_states(folder, SCENE_EXPORTS).encode()})

    def _import_lists(self) -> Imported | None:
        """None if they are as they were left, and the journal has all that it had then."""
        archive = self.archive
        last = archive.cache.read(_LAST_ENTRY).get(_TOP)
        may_be_ahead = last is None or bool(last and archive.journal.lacking([last.decode()]))
        unchanged = archive.cache.read(_FILES, [_TOP]).get(_TOP) == file_states(archive.maps, LISTS).encode()
        return None if unchanged and not may_be_ahead else import_lists(archive, may_be_ahead)

    def _export_lists(self, stamps: Mapping[str, str], imported: Imported | None) -> None:
        archive, maps = self.archive, self.archive.maps
        current, failures = current_in_cache(archive, stamps), archive.journal.failures()
        names = [scan.name for scan in archive.listed if scan.name in current]
        content = ascii(([(name, stamps[name]) for name in names], failures, archive.damaged))
        stamp = _versioned(hashlib.sha256(content.encode()).hexdigest())
        if not (archive.scans or failures or archive.damaged or written_checksums(maps, SCENES)):
            return
        if imported is None and archive.cache.read(_STAMP, [_TOP]).get(_TOP) == stamp:
            return
        last_entry, write = archive.journal.last_id(), partial(write_lists, archive=archive, names=names)
        whole = self._write(OutputFolder(maps, LISTS, True), write, imported or import_lists(archive, False))
        state = file_states(maps, LISTS) if whole else ""
        cached = {_STAMP: stamp, _FILES: state.encode(), _LAST_ENTRY: last_entry.encode()}
        archive.cache.write({(kind, _TOP): text for kind, text in cached.items()})

    def _write(self, output: OutputFolder, write: Callable[[Path], None], imported: Imported) -> bool:
        """Says whether every file was replaced. One with an edit that is not imported never is."""
        left = set[str]()

        def files_to_leave(scratch: Path) -> set[str]:
            left.update(imported.problems, imported.changed_since(output.folder))
            for new in scratch.iterdir():
                if _is_cut_short(output.folder / new.name, new):
                    (output.folder / new.name).unlink()
                    left.discard(new.name)
            return left

        with output.writing(keep_last=True, copy_names={TILES: "reviewed"}, leave=files_to_leave) as scratch:
            write(scratch)
        self.problems += [problem for name, problem in imported.problems.items() if name in left]
        return not left

    @contextmanager
    def _collecting_problems(self) -> Iterator[None]:
        """One scan that cannot be read or written must not hold up the rest."""
        try:
            yield
        except SeaglintError as error:
            self.problems.append(str(error))
        except OSError as error:
            self.problems.append(
                f"{error.filename}: {error.strerror}. Check the permissions and the free space."
            )


def _import_in_memory(archive: Archive) -> list[str]:
    imports = [*(import_scan(archive, name) for name in archive.scans), import_lists(archive, False)]
    return [problem for imported in imports for problem in imported.problems.values()]


def _versioned(stamp: str) -> bytes:
    return f"{EXPORTS_VERSION} {stamp}".encode()


def _as_written(folder: Path, last: str) -> bool:
    """Whether all its exports are there, unchanged. A GIS may have added statistics to a legend."""
    written = written_checksums(folder, last)
    present = checksums(map(folder.joinpath, written), folder)
    same = (
        name in present and (present[name] == written[name] or name.endswith(".aux.xml")) for name in written
    )
    return bool(written) and all(same)


def _is_cut_short(old: Path, new: Path) -> bool:
    """Whether `old` is only the start of `new`, as after a full disk. It then holds nothing of the user's."""
    with suppress(OSError), old.open("rb") as start, new.open("rb") as whole:
        while block := start.read(2**20):
            if block != whole.read(len(block)):
                return False
        return bool(whole.read(1))
    return False
