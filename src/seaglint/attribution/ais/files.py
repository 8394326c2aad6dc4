"""Read one AIS file, of any kind and compression, into the reports that are near some scans."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from xopen import xopen

from seaglint.attribution.ais.chunk import COLUMNS, Chunk
from seaglint.attribution.ais.columns import Header
from seaglint.attribution.ais.nearby import GRID, Extent, Nearby
from seaglint.attribution.ais.nmea import SENTENCE, nmea_chunks
from seaglint.attribution.ais.tables import Open, table_chunks
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import PathLike
from seaglint.readers.zips import zip_entries
from seaglint.tables.read import WORKBOOK_SUFFIXES

SUFFIXES = {".csv", ".tsv", ".txt", ".nmea", ".nm4", ".ais", ".log", ".gz", ".bz2", ".xz", ".zst", ".zip"}
"""A folder is searched for these."""
MAX_KEPT, HEAD_BYTES, HEAD_LINES = 30_000_000, 200_000, 51
SAMPLED_ROWS, EVERY_S = 1000, 60
"""So many rows of each chunk tell what a file covers. Of each vessel, one report is kept in each EVERY_S."""


@dataclass
class ReadFile:
    extent: Extent = field(default_factory=Extent)
    reports: dict[int, Any] = field(default_factory=dict)
    """A DataFrame of COLUMNS for each scan that has any, by its index in `Nearby`."""


def ais_files(given: Iterable[PathLike]) -> list[Path]:
    """Each file once. A folder stands for the AIS files in and below it."""
    files = []
    for path in map(Path, given):
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise UsageError(f"--ais {path}: no such file or folder. Check the path.")
        below = sorted(path.rglob("[!.]*")) if path.is_dir() else None
        files += [path] if below is None else [one for one in below if _is_ais(one) and one.is_file()]
    return list({file.resolve(): file for file in files}.values())


def read_ais(path: Path, nearby: Nearby) -> ReadFile:
    read, parts, names = ReadFile(), list[Any](), dict[str, str]()
    rows = 0
    try:
        for chunk in _chunks(path, nearby, names):
            rows += len(chunk.lon)
            parts += _near(chunk, nearby, read.extent)
            if sum(map(len, parts)) > MAX_KEPT:
                raise SeaglintError(
                    f"over {MAX_KEPT:,} of its rows are near scans. Give fewer scans at a time."
                )
    except SeaglintError as error:
        raise SeaglintError(f"{path}: {error}") from error
    except pd.errors.ParserError as error:
        raise SeaglintError(f"{path}: its rows cannot be told apart. Check its quotation marks.") from error
    except Exception as error:
        if not _is_damage(error):
            raise
        cause = getattr(error, "strerror", None) or "it is cut short or damaged"
        raise SeaglintError(f"{path}: cannot be read ({cause}). Download it again.") from error
    if rows and not read.extent.hours:
        raise SeaglintError(f"{path}: no row has a position and a time. Write positions as decimal degrees.")
    if parts:
        reports = _thinned(pd.concat(parts, ignore_index=True))
        if names:
            reports["name"] = reports.id.map(names).fillna(reports.name)
        read.reports = {scan: own[list(COLUMNS)] for scan, own in reports.groupby("scan")}
    return read


def _is_damage(error: Exception) -> bool:
    """Each decompressor has an error of its own."""
    known = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError
    return isinstance(error, known) or type(error).__name__ in ("ZstdError", "IsalError", "error")


def _is_ais(path: Path | PurePosixPath) -> bool:
    is_note = path.name.lower().startswith(("readme", "licen", "."))
    return path.suffix.lower() in SUFFIXES and not is_note


def _chunks(path: Path, nearby: Nearby, names: dict[str, str]) -> Iterator[Chunk]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES | {".parquet"}:
        raise SeaglintError(f'{path.suffix} files are not read. Save it as "CSV UTF-8".')
    if path.suffix.lower() != ".zip":
        yield from _chunks_of(lambda: xopen(path, "rb", threads=0), nearby, names)
        return
    members = [entry.filename for entry in zip_entries(path) if _is_ais(PurePosixPath(entry.filename))]
    if not members:
        raise SeaglintError("the zip holds no CSV or NMEA file. Check that it is AIS.")
    with zipfile.ZipFile(path) as archive:
        for member in members:
            yield from _chunks_of(partial(archive.open, member), nearby, names)


def _chunks_of(open_file: Open, nearby: Nearby, names: dict[str, str]) -> Iterator[Chunk]:
    with open_file() as file:
        head = file.read(HEAD_BYTES)
    if SENTENCE.search(head):
        with open_file() as file:
            yield from nmea_chunks(file, nearby.at_time, names)
    elif b"\0" in head[:1000]:
        raise SeaglintError('the text is not UTF-8. Save the table as "CSV UTF-8".')
    else:
        yield from table_chunks(open_file, Header.among(head.splitlines(keepends=True)[:HEAD_LINES]))


def _near(chunk: Chunk, nearby: Nearby, extent: Extent) -> Iterator[Any]:
    """A DataFrame of the rows that are wanted, if any are. It also adds to the file's `extent`."""
    lon, lat = chunk.lon, chunk.lat
    # AIS writes a position that is not available as 181 and 91, and some loggers as 0 and 0.
    rows = np.flatnonzero(
        (np.abs(lat) <= 90) & (lon >= -180) & (lon <= 360) & (lon != 181) & ((lon != 0) | (lat != 0))
    )
    cells = GRID.cells_at(lon[rows], lat[rows])
    asked = nearby.at_place(cells)
    asked[:: len(rows) // SAMPLED_ROWS + 1] = asked[-1:] = True
    rows, cells = rows[asked], cells[asked]
    times_s = chunk.times_s(rows)
    if len(rows) > 1 and np.isnan(times_s).mean() > 0.5:
        raise SeaglintError("most of its times cannot be read. Write them in UTC, as 2024-06-01T08:15:00.")
    timed = np.isfinite(times_s)
    rows, cells, times_s = rows[timed], cells[timed], times_s[timed]
    extent.add(lon[rows], lat[rows], times_s)
    reports, scans = nearby.pairs(cells, times_s)
    if not (rows := rows[reports]).size:
        return
    columns = *chunk.vessels(rows), times_s[reports], (lon[rows] + 180) % 360 - 180, lat[rows]
    table = pd.DataFrame({"scan": scans, **dict(zip(COLUMNS, columns, strict=True))})
    yield _thinned(table[table.id != ""])


def _thinned(reports: Any) -> Any:
    """Reports from far apart are both kept, since one of them may be an error."""
    slots = {"scan": reports.scan, "id": reports.id, "time": reports.time_s // EVERY_S}
    slots["cell"] = GRID.cells_at(reports.lon.to_numpy(), reports.lat.to_numpy())
    return reports[~pd.DataFrame(slots).duplicated()]
