"""Replace a scan's files without losing a user's edits, in format 1 too, which has no checksums."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.filesystem import locked
from seaglint.maps.geojson import OPENING
from seaglint.output_folder import CHECKSUMS, LOCK, OutputFolder
from seaglint.scanning.folder import FEATURES, FINDINGS, INDEX_FILES, SCENES, TILES
from seaglint.scanning.record import RECORD, ScanRecord, read_record, write_record
from seaglint.tables.write import row_text

_COPY_NAMES = {TILES: "reviewed"}


def check_out(out: Path, overwrite: bool, inputs: Iterable[object]) -> None:
    """Refuse a folder that cannot be written, or in which a list of the user's has the name of a scan's."""
    OutputFolder(out, INDEX_FILES, True, inputs)
    if overwrite or (out / CHECKSUMS).exists() or any(out.glob(f"*/{RECORD}")):
        return
    for path in filter(Path.is_file, (out / name for name in INDEX_FILES)):
        with path.open(encoding="utf-8", errors="replace") as file:
            if not file.readline(1000).startswith(("scene,status,path,", OPENING)):
                raise SeaglintError(f"{path} is not a scan's. Move it, or add --overwrite.")


@contextmanager
def replacing(folder: Path, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files take the place of the scene's earlier scan."""
    with _adopted(folder, inputs) as output:
        for left_by_a_kill in folder.glob(".????????.partial"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with output.writing(copy_names=_COPY_NAMES) as scratch:
            yield scratch


@contextmanager
def updating(folder: Path, **changes: Any) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace those of their names in a finished scan.

    `changes` are to its record.
    """
    with (
        _adopted(folder) as output,
        output.writing(keep_others=True, keep_last=True, copy_names=_COPY_NAMES) as scratch,
    ):
        yield scratch
        if record := read_record(folder):
            write_record(scratch, record.model_copy(update=changes))


@contextmanager
def writing_index(out: Path) -> Iterator[Path]:
    """Yield a scratch folder for the top folder's files. No scene is replaced while it is open."""
    with _adopted_index(out) as output, output.writing(keep_others=True, keep_last=True) as scratch:
        yield scratch


@contextmanager
def _adopted(folder: Path, inputs: Iterable[object] = ()) -> Iterator[OutputFolder]:
    # The index first, since it is told untouched by the scenes as they were.
    with _adopted_index(folder.parent):
        output = OutputFolder(folder, [RECORD], True, inputs)
        if (record := read_record(folder)) and record.format_version == 1:
            output.adopt(_untouched_files(folder, record))
        yield output


@contextmanager
def _adopted_index(out: Path) -> Iterator[OutputFolder]:
    output = OutputFolder(out, INDEX_FILES, True)
    with locked(out / LOCK):
        if (out / SCENES).exists():
            output.adopt(_untouched_index(out))
        yield output


def _untouched_files(folder: Path, record: ScanRecord) -> Iterator[Path]:
    """Format 1 has no checksums, but its scan.json was written last, and has the other files' sizes."""
    written = (folder / RECORD).stat().st_mtime_ns
    for name, size in record.files.items():
        with suppress(OSError):
            if (stat := (folder / name).stat()).st_size == size and stat.st_mtime_ns <= written:
                yield folder / name
    if not record.model_extra:
        yield folder / RECORD


def _untouched_index(out: Path) -> Iterator[Path]:
    """Format 1's two files, where they say just what its scenes do."""

    def lines(path: Path) -> list[str]:
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        return [line.rstrip(",") for line in text.splitlines() if line]

    scans = {folder: record for folder in out.iterdir() if (record := read_record(folder))}
    scans = {folder: record for folder, record in scans.items() if record.format_version == 1}
    findings = [line for folder in scans for line in lines(folder / FEATURES)[1:-1]]
    if sorted(lines(out / FINDINGS)) == sorted([OPENING.strip(), *findings, "]}"]):
        yield out / FINDINGS
    header, *rows = lines(out / SCENES) or [""]
    expected = {row_text(header.split(","), record.row()).rstrip(",") for record in scans.values()}
    if header.endswith(",warnings,alerts") and {row for row in rows if ",failed," not in row} == expected:
        yield out / SCENES
