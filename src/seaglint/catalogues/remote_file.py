"""A file on a server, read in ranges of bytes. What will be needed is fetched ahead, in parallel.

GDAL's own reader of addresses can neither renew a token in mid-file nor keep it out of its errors.
"""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event

from seaglint.catalogues.http import Answer, BadAnswer, Credentials, fetch

CONNECTIONS = 4
"""Copernicus Data Space allows no more."""
HEADER_BYTES, REQUEST_BYTES, AHEAD_BYTES = 2**14, 2**22, 2**26
JOINED_GAP_BYTES = 64
Range = tuple[int, int]
"""A start, and a stop that is not included."""


class RemoteFile:
    def __init__(self, url: str, credentials: Credentials | None) -> None:
        self._url, self._credentials, self._stopped = url, credentials, Event()
        self._pool = ThreadPoolExecutor(CONNECTIONS)
        self._version: tuple[int, str | None] | None = None
        """The file's size and ETag, which must not change while it is read."""
        self._planned, self._ahead = deque[Range](), deque[tuple[Range, Future[bytes]]]()
        self._kept = [(0, self._fetch((0, HEADER_BYTES)))]
        """What was read outside the plan, which is the header."""
        self.failure: BaseException | None = None
        """Why a read failed. GDAL hears only that it was short."""

    @property
    def size(self) -> int:
        assert self._version
        return self._version[0]

    def expect(self, ranges: Iterable[Range]) -> None:
        """These will be read, in this order."""
        self._planned = deque(
            _joined((start, min(stop, self.size)) for start, stop in ranges if start < self.size)
        )
        self._ahead.clear()
        self._fetch_ahead()

    def read(self, start: int, count: int) -> bytes:
        pieces, stop = [], min(start + count, self.size)
        while start < stop:
            first, content = self._piece_at(start, stop)
            pieces.append(content[start - first : stop - first])
            start += len(pieces[-1])
        return b"".join(pieces)

    def close(self) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _piece_at(self, start: int, stop: int) -> tuple[int, bytes]:
        for index, ((first, last), future) in enumerate(self._ahead):
            if first <= start < last:
                for _ in range(index):
                    self._ahead.popleft()
                self._fetch_ahead()
                return first, future.result()
        for first, content in self._kept:
            if first <= start < first + len(content):
                return first, content
        wanted = start, min(max(stop, start + HEADER_BYTES), start + REQUEST_BYTES, self.size)
        self._kept = [*self._kept[-15:], (start, self._fetch(wanted))]
        return self._kept[-1]

    def _fetch_ahead(self) -> None:
        while self._planned and sum(stop - start for (start, stop), _ in self._ahead) < AHEAD_BYTES:
            wanted = self._planned.popleft()
            self._ahead.append((wanted, self._pool.submit(self._fetch, wanted)))

    def _fetch(self, wanted: Range) -> bytes:
        headers = {"Range": f"bytes={wanted[0]}-{wanted[1] - 1}", "Accept-Encoding": "identity"}
        parse = partial(self._checked, wanted)
        return fetch(self._url, parse, "its pixels", self._credentials, self._stopped, headers=headers)

    def _checked(self, wanted: Range, answer: Answer) -> bytes:
        """Missing bytes must never pass for dark sea."""
        given = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", answer.headers.get("Content-Range", "").strip())
        if not given or int(given[1]) != wanted[0]:
            raise BadAnswer("it sent another part of the file than was asked for")
        version = int(given[2]), answer.headers.get("ETag")
        if self._version not in (None, version):
            raise BadAnswer("the file changed while it was read")
        if len(answer.content) != min(wanted[1], version[0]) - wanted[0]:
            raise BadAnswer("its answer was cut short")
        self._version = version
        return answer.content


class Cursor(io.RawIOBase):
    """The file as GDAL reads it. An exception cannot pass through GDAL, so it is kept as the `failure`."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._offset = file, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._offset = offset + (0, self._offset, self._file.size)[whence]
        return self._offset

    def tell(self) -> int:
        return self._offset

    def read(self, size: int = -1) -> bytes:
        try:
            content = b"" if self._file.failure else self._file.read(self._offset, size)
        except BaseException as error:
            self._file.failure, content = error, b""
        self._offset += len(content)
        return content


def _joined(ranges: Iterable[Range]) -> Iterator[Range]:
    """Neighbours as one request each, of a bounded size."""
    first = last = 0
    for start, stop in ranges:
        if last and first <= start <= last + JOINED_GAP_BYTES and stop - first <= REQUEST_BYTES:
            last = max(last, stop)
            continue
        yield from _cut(first, last)
        first, last = start, stop
    yield from _cut(first, last)


def _cut(start: int, stop: int) -> Iterator[Range]:
    return ((at, min(at + REQUEST_BYTES, stop)) for at in range(start, stop, REQUEST_BYTES))
