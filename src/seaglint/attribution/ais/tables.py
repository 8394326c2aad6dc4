"""AIS in a table, read in chunks by pandas."""

from collections.abc import Callable, Iterator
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

Open = Callable[[], AbstractContextManager[IO[bytes]]]
CHUNK_ROWS = 400_000
_NO_NAME = ("unknown", "undefined", "n/a", "null", "none")
_NO_VESSEL = "base station|aton|sar airborne|transponder|man overboard|epirb"


def table_chunks(open_file: Open, header: Header) -> Iterator[Chunk]:
    def every_date() -> set[str]:
        name = "date" if "date" in header.columns else "time"
        frames = _frames(open_file, header, [name])
        return {date for frame in frames for date in frame[name].dropna().str.strip().str[:10].unique()}

    reader = TimeReader(header.is_danish or None, every_date)
    for frame in _frames(open_file, header, list(header.columns)):
        lon, lat = _degrees(frame["lon"], "lon"), _degrees(frame["lat"], "lat")
        yield Chunk(lon, lat, partial(_times_s, frame, reader), partial(_vessels, frame, header))


def _frames(open_file: Open, header: Header, names: list[str]) -> Iterator[dict[str, Any]]:
    positions = {name: header.columns[name] for name in names}
    kinds = {at: object for name, at in positions.items() if name not in ("lon", "lat")}
    with open_file() as file, suppress(pd.errors.EmptyDataError):
        frames = pd.read_csv(
            file,
            sep=header.separator,
            skiprows=header.line + 1,
            names=range(len(header.titles)),
            usecols=sorted(set(positions.values())),
            dtype=kinds,
            index_col=False,
            skipinitialspace=True,
            encoding_errors="replace",
            chunksize=CHUNK_ROWS,
            low_memory=False,
        )
        for frame in frames:
            yield {name: frame[at] for name, at in positions.items()}


def _degrees(column: Any, axis: Axis) -> Any:
    if column.dtype.kind in "fi":
        return column.to_numpy(float)
    codes, texts = pd.factorize(column.astype(str))
    numbers = np.array(pd.to_numeric(texts.str.replace(",", "."), errors="coerce"), float)
    for index in np.flatnonzero(np.isnan(numbers)):
        with suppress(ValueError):
            numbers[index] = read_degrees(texts[index], axis)
    return np.append(numbers, np.nan)[codes]


def _times_s(frame: dict[str, Any], reader: TimeReader, rows: Any) -> Any:
    if "date" in frame and not frame["time"][:100].dropna().str.contains(r"\d{4}.*\d").any():
        day, hour = (frame[name].iloc[rows].astype(str) for name in ("date", "time"))
        return _for_each(day + " " + hour, slice(None), reader.seconds, np.nan)
    return _for_each(frame["time"], rows, reader.seconds, np.nan)


def _vessels(frame: dict[str, Any], header: Header, rows: Any) -> tuple[Any, Any]:
    def ids(texts: Any) -> Any:
        texts = texts.str.strip().str.removesuffix(".0")
        if (rounded := texts.str.fullmatch(r"\d[.,]\d{1,6}E\+\d+", case=False)).any():
            raise SeaglintError(
                f"a spreadsheet has rounded its ids, such as {texts[rounded].iloc[0]}. Use the original file."
            )
        return texts.mask(texts.str.fullmatch(NOT_A_VESSEL) & header.has_mmsi, "")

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
    codes, texts = pd.factorize(column.to_numpy(object)[rows])
    values = np.full(len(texts) + 1, missing, float if isinstance(missing, float) else object)
    if len(texts):
        values[:-1] = convert(pd.Series(texts, dtype=str))
    return values[codes]
