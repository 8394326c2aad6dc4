"""AIS in a table, read in chunks by pandas."""

import io
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd

from seaglint.attribution.ais.chunk import NOT_A_VESSEL, Chunk
from seaglint.attribution.ais.columns import Header
from seaglint.attribution.ais.times import TimeReader
from seaglint.errors import SeaglintError
from seaglint.readers.vectors.angles import Axis, read_degrees
from seaglint.runtime.cores import usable_cores
from seaglint.tables.read import MAX_LINE_CHARACTERS

Open = Callable[[], AbstractContextManager[IO[bytes]]]
BLOCK_BYTES, LONGEST_TEXT, MOST_THREADS = 24 * 2**20, 40, 4
_NO_NAME = ("unknown", "undefined", "n/a", "null", "none")
_NO_VESSEL = "base station|aton|sar airborne|transponder|man overboard|epirb"


def table_chunks(open_file: Open, header: Header) -> Iterator[Chunk]:
    def every_date() -> set[str]:
        name = "date" if "date" in header.columns else "time"
        frames = _frames(open_file, header, [name])
        return {date for frame in frames for date in _texts(set(frame[name].tolist())).str[:10]}

    reader = TimeReader(header.is_danish or None, every_date)
    for frame in _frames(open_file, header, list(header.columns)):
        lon, lat = _degrees(frame["lon"], "lon"), _degrees(frame["lat"], "lat")
        yield Chunk(lon, lat, partial(_times_s, frame, reader), partial(_vessels, frame, header))


def _frames(open_file: Open, header: Header, names: list[str]) -> Iterator[dict[str, Any]]:
    """pandas parses on one core, so each core is given whole lines of its own."""
    positions = {name: header.columns[name] for name in names}
    # Text is taken as bytes, which needs no interpreter's lock, and is decoded only in rows that are wanted.
    kinds = {at: f"S{LONGEST_TEXT}" for name, at in positions.items() if name not in ("lon", "lat")}

    def parse(block: bytes) -> dict[str, Any]:
        frame = pd.read_csv(
            io.BytesIO(block),
            sep=header.separator,
            names=range(len(header.titles)),
            usecols=sorted(set(positions.values())),
            dtype=kinds,
            index_col=False,
            skipinitialspace=True,
            encoding_errors="replace",
        )
        return {name: frame[at].to_numpy() for name, at in positions.items()}

    cores, pending = min(usable_cores(), MOST_THREADS), deque[Future[dict[str, Any]]]()
    quiet = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
    with open_file() as file, ThreadPoolExecutor(cores) as pool, quiet:
        for block in _blocks(file, header.end):
            pending.append(pool.submit(parse, block))
            if len(pending) > cores:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _blocks(file: IO[bytes], start: int) -> Iterator[bytes]:
    """Whole lines, from the byte `start` on."""
    file.read(start)
    while block := file.read(BLOCK_BYTES):
        rest = file.readline(MAX_LINE_CHARACTERS)
        # Some files end their lines with a return alone.
        while rest and not rest.endswith((b"\n", b"\r")) and b"\r" in rest and (more := file.read(1)):
            rest += more
        yield block + rest


def _degrees(column: Any, axis: Axis) -> Any:
    if column.dtype.kind in "fi":
        return column.astype(float)
    codes, texts = pd.factorize(pd.Series(column).astype(str))
    numbers = np.array(pd.to_numeric(texts.str.replace(",", "."), errors="coerce"), float)
    for index in np.flatnonzero(np.isnan(numbers)):
        with suppress(ValueError):
            numbers[index] = read_degrees(texts[index], axis)
    return np.append(numbers, np.nan)[codes]


def _times_s(frame: dict[str, Any], reader: TimeReader, rows: Any) -> Any:
    if "date" in frame and not _texts(frame["time"][:100]).str.contains(r"\d{4}.*\d").any():
        day, hour = (frame[name][rows].astype(object) for name in ("date", "time"))
        return _for_each(day + b" " + hour, slice(None), reader.seconds, np.nan)
    return _for_each(frame["time"], rows, reader.seconds, np.nan)


def _vessels(frame: dict[str, Any], header: Header, rows: Any) -> tuple[Any, Any]:
    def ids(texts: Any) -> Any:
        texts = texts.str.removesuffix(".0")
        if (rounded := texts.str.fullmatch(r"\d[.,]\d{1,6}E\+\d+", case=False)).any():
            raise SeaglintError(
                f"a spreadsheet has rounded its ids, such as {texts[rounded].iloc[0]}. Use the original file."
            )
        if not header.has_mmsi:
            return texts
        # A spreadsheet may have grouped the digits.
        texts = texts.str.replace(r"(?<=\d)[.,'\s](?=\d{3})", "", regex=True)
        return texts.mask(texts.str.fullmatch(NOT_A_VESSEL), "")

    def names(texts: Any) -> Any:
        texts = texts.str.strip("@ ")
        return texts.mask(texts.str.lower().isin(_NO_NAME), "")

    found = _for_each(frame["id"], rows, ids, "")
    if "kind" in frame:
        is_other = _for_each(
            frame["kind"], rows, lambda texts: texts.str.contains(_NO_VESSEL, case=False), False
        )
        found[is_other.astype(bool)] = ""
    return found, _for_each(frame["name"], rows, names, "") if "name" in frame else np.full(len(found), "")


def _for_each(column: Any, rows: Any, convert: Callable[[Any], Any], missing: object) -> Any:
    """Those rows of a column, with each distinct text converted once."""
    codes, texts = pd.factorize(column[rows].astype(object))
    values = np.full(len(texts) + 1, missing, float if isinstance(missing, float) else object)
    if len(texts):
        values[:-1] = convert(_texts(texts))
    return values[codes]


def _texts(cells: Iterable[bytes]) -> Any:
    return pd.Series([cell.decode(errors="replace").strip() for cell in cells], dtype=str)
