"""Scenes in local files. Each is known by its content, wherever it lies and whatever it is called."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seaglint.errors import SeaglintError
from seaglint.filesystem import atomic_file, cache_folder
from seaglint.findings.record import FileRecord, InputRecord, ScanRecord
from seaglint.readers.find_scenes import SceneRef, scene_at
from seaglint.readers.sentinel1.safe import MANIFEST
from seaglint.readers.zips import zip_entries

_CACHED_FROM_BYTES = 16 * 2**20


def identify_local(scene: SceneRef) -> InputRecord:
    if scene.array is not None:
        return InputRecord(path=str(scene.path), checksum=scene.checksum, part=scene.part)
    if not scene.path.exists():
        raise SeaglintError(f"{scene.path}: no such file or folder. Check the path.")
    files = _product_files(scene.path) if (scene.path / MANIFEST).exists() else scene.files or [scene.path]
    return InputRecord(**dict(_file_record(scene.path, files)), part=scene.part)


def identify_file(path: Path) -> FileRecord:
    """Of a file of land, wind or platforms."""
    sides = (".dbf", ".prj") if path.suffix.lower() == ".shp" else ()
    return _file_record(path, [path, *map(path.with_suffix, sides)])


def same_content(recorded: FileRecord, now: FileRecord) -> bool:
    if recorded.checksum:
        return recorded.checksum == now.checksum
    # Scan format 1 has no checksum, but the file that it read may still be there to give one.
    then, original = (recorded.size, recorded.mtime_ns), Path(recorded.path)
    if then == (now.size, now.mtime_ns):
        return recorded.path == now.path or original.name == Path(now.path).name or not original.exists()
    unchanged = recorded.size == now.size and original.exists() and size_and_time(original) == then
    return unchanged and identify_local(scene_at(original)).checksum == now.checksum


def recorded_file(record: ScanRecord, folder: Path) -> SceneRef:
    """The scene of the scan in `folder`, if it is where and as it was."""
    path = Path(record.input.path)
    if not path.exists():
        raise SeaglintError(
            f"{folder}: its scene is no longer at {path}. Put it back, or scan it again where it is now, "
            "with --overwrite."
        )
    scene = scene_at(path, record.input.part, record.time)
    if not same_content(record.input, identify_local(scene)):
        raise SeaglintError(
            f"{path} is not as it was when {folder} was made. Scan it again, with --overwrite."
        )
    return scene


def _file_record(path: Path, files: Iterable[Path]) -> FileRecord:
    """Names are left out, and a zip stands for its members, so that it has the checksum of its folder."""
    crcs = sorted(crc for file in files if file.is_file() for crc in _crcs(file))
    size, mtime_ns = size_and_time(path)
    checksum = hashlib.sha256(repr(crcs).encode()).hexdigest()[:32]
    return FileRecord(path=str(path.resolve()), size=size, mtime_ns=mtime_ns, checksum=checksum)


def _crcs(file: Path) -> Iterator[tuple[int, int]]:
    """Sizes and CRC-32s. A zip's are in its listing, so none of it need be unpacked."""
    entries = []
    if file.suffix.lower() == ".zip":
        with suppress(SeaglintError):  # Its reader says what is wrong with it.
            entries = [entry for entry in zip_entries(file) if not entry.is_dir()]
    if any(entry.filename.endswith(MANIFEST) for entry in entries):
        entries = [entry for entry in entries if _is_product_data(Path(entry.filename))]
    yield from [(entry.file_size, entry.CRC) for entry in entries] or [(file.stat().st_size, _crc(file))]


def _crc(file: Path) -> int:
    """A large file's is cached. Any write moves the inode's time of change, which no tool sets back."""
    stat, crc = file.stat(), 0
    state = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} "
    cached = cache_folder() / "checksums" / hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:32]
    with suppress(OSError, ValueError):
        if (text := cached.read_text()).startswith(state):
            return int(text.removeprefix(state))
    with file.open("rb") as content:
        while chunk := content.read(2**20):
            crc = zlib.crc32(chunk, crc)
    if stat.st_size >= _CACHED_FROM_BYTES:
        with suppress(OSError), atomic_file(cached) as scratch:
            scratch.write_text(f"{state}{crc}")
    return crc


def size_and_time(path: Path) -> tuple[int, int]:
    stats = [file.stat() for file in (_product_files(path) if path.is_dir() else [path])]
    return sum(stat.st_size for stat in stats), max((stat.st_mtime_ns for stat in stats), default=0)


def _product_files(folder: Path) -> list[Path]:
    return list(filter(_is_product_data, folder.rglob("*")))


def _is_product_data(file: Path) -> bool:
    # Viewers leave statistics beside a TIFF, and macOS its own files, which change nothing.
    litter = file.name.endswith(".aux.xml") or file.name.startswith("._")
    return file.suffix.lower() in (".xml", ".tiff", ".tif", ".safe") and not litter
