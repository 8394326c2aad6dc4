"""AIS as NMEA sentences, through pyais. A sentence holds no date, so a logger must have added the time."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from functools import lru_cache
from itertools import islice
from typing import IO, Any

import numpy as np
from dateutil.parser import parse

from seaglint.attribution.ais.chunk import NOT_A_VESSEL, Chunk
from seaglint.errors import SeaglintError

SENTENCE = re.compile(rb"![A-Z]{2}VD[MO],(\d),(\d),(\d?),(\w?),(.)[^*]*\*[0-9A-Fa-f]{2}")
_UNIX_TIME = re.compile(rb"(?:^|c:|[,;\s])(\d{10})(?:\d{3}|\.\d+)?(?![\d.])")
_DATE_TIME = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_GROUP = re.compile(rb"g:\d-\d-(\d+)")
_POSITIONS, _NAMES = b"123BCK", b"5H"
"""The first letter of a payload tells its type: 1, 2, 3, 18, 19 and 27; and 5 and 24."""
CHUNK_REPORTS, SAMPLED, LONGEST_LINE, MOST_WAITING = 50_000, 50, 1000, 1000


def nmea_chunks(
    file: IO[bytes], is_wanted: Callable[[float], bool], names: dict[str, str]
) -> Iterator[Chunk]:
    """Decoding is slow, so of the reports at other times than are wanted it takes only a sample.

    A vessel's name comes in messages of its own, so it is put in `names`, by its MMSI.
    """
    reports = _reports(file, is_wanted, names)
    while rows := list(islice(reports, CHUNK_REPORTS)):
        yield _chunk(rows)


def _chunk(rows: list[tuple[str, float, float, float]]) -> Chunk:
    ids, (times_s, lon, lat) = (
        np.array([row[0] for row in rows], object),
        np.array([row[1:] for row in rows]).T,
    )
    return Chunk(lon, lat, times_s.__getitem__, lambda at: (ids[at], np.full(len(at), "")))


def _reports(file: IO[bytes], is_wanted: Callable[[float], bool], names: dict[str, str]) -> Iterator[Any]:
    waiting: dict[Any, bytes] = {}
    timed = untimed = 0
    while line := file.readline(LONGEST_LINE):
        if not (found := SENTENCE.search(line)):
            continue
        if found[1] == b"2":
            key = found[3], found[4], (group := _GROUP.search(line)) and group[1]
            if found[2] == b"1" and found[5] == b"5":
                waiting = {key: found[0]} if len(waiting) > MOST_WAITING else waiting | {key: found[0]}
            elif found[2] == b"2" and (first := waiting.pop(key, None)):
                names.update(_name(first, found[0]))
        elif found[5] in _NAMES:
            names.update(_name(found[0]))
        elif found[5] in _POSITIONS and found[1] == b"1":
            time_s = _time_s(line[: found.start()] + b" " + line[found.end() :])
            timed, untimed = timed + (time_s is not None), untimed + (time_s is None)
            if time_s and (timed % SAMPLED == 1 or is_wanted(time_s)) and (report := _decoded(found[0])):
                mmsi = "" if re.fullmatch(NOT_A_VESSEL, str(report.mmsi)) else str(report.mmsi)
                yield (
                    mmsi,
                    time_s,
                    *(np.nan if angle is None else angle for angle in (report.lon, report.lat)),
                )
    if untimed > timed:
        raise SeaglintError(
            "its sentences have no times. Log each with a tag block, or with a Unix or ISO time beside it."
        )


@lru_cache(20_000)
def _name(*sentences: bytes) -> tuple[tuple[str, str], ...]:
    name = getattr(message := _decoded(*sentences), "shipname", "")
    return ((str(message.mmsi), name),) if name else ()


def _decoded(*sentences: bytes) -> Any:
    """None if it is damaged."""
    import pyais

    with suppress(pyais.exceptions.AISBaseException, ValueError, IndexError):
        return pyais.decode(*sentences, error_if_checksum_invalid=True)
    return None


def _time_s(around: bytes) -> float | None:
    if unix := re.search(rb"c:(\d{10})", around) or _UNIX_TIME.search(around):
        return float(unix[1])
    with suppress(ValueError):
        if written := _DATE_TIME.search(around):
            moment = parse(written[0])
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None
