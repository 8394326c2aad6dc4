"""Read a TIFF's rows straight from its bytes, where GDAL is slow (in a zip) or holds a whole band at once."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from isal import igzip_lib
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.readers.raster import DAMAGED, Read

_PIECE_BYTES = 2**20
"""Small enough to stay in the processor's cache."""


class Stream(Protocol):
    def seek(self, offset: int, /) -> object: ...
    def readinto(self, buffer: Any, /) -> int: ...
    def read(self, size: int, /) -> bytes: ...


class Inflater:
    """Deflated bytes as a stream that is quick to read forwards. ISA-L is over twice as fast as GDAL."""

    def __init__(self, file: Stream, start: int, size: int, crc: int | None = None) -> None:
        """With `crc` this is a zip's member, which is checked when it is read to its end, at `size`."""
        self._file, self._start, self._size, self._crc = file, start, size, crc
        self._rewind()

    def seek(self, offset: int, /) -> None:
        if offset < self._offset:
            self._rewind()
        while self._offset < offset:
            self.read(min(offset - self._offset, _PIECE_BYTES))

    def read(self, size: int, /) -> bytes:
        self.readinto(buffer := bytearray(size))
        return bytes(buffer)

    def readinto(self, buffer: Any, /) -> int:
        view, inflate, filled = memoryview(buffer), self._inflate, 0
        try:
            while filled < len(view):
                packed = self._file.read(_PIECE_BYTES // 2) if inflate.needs_input else b""
                if inflate.eof or (inflate.needs_input and not packed):
                    raise SeaglintError(DAMAGED)
                piece = inflate.decompress(packed, min(len(view) - filled, _PIECE_BYTES))
                view[filled : filled + len(piece)] = piece
                filled += len(piece)
        except igzip_lib.IsalError as error:  # type: ignore[misc]
            raise SeaglintError(DAMAGED) from error
        self._offset += filled
        if self._offset == self._size and self._crc not in (None, inflate.crc):
            raise SeaglintError(DAMAGED)
        return filled

    def _rewind(self) -> None:
        self._file.seek(self._start)
        form = igzip_lib.DECOMP_ZLIB if self._crc is None else igzip_lib.DECOMP_GZIP_NO_HDR
        self._inflate, self._offset = igzip_lib.IgzipDecompressor(form), 0


def by_rows(
    dataset: Any, number: int, open_file: Callable[[], Stream], end: int | None = None
) -> Read | None:
    """A reader of band `number`, if its rows lie one after another: uncompressed, or deflated as one strip.

    After the last row, the stream is read on to `end`, so that its checksum is tested.
    """
    structure = dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(number, ns="IMAGE_STRUCTURE")
    (down, across), (height, width) = dataset.block_shapes[number - 1], dataset.shape
    compression, plain = structure.get("COMPRESSION"), structure.get("PREDICTOR", "1") == "1"
    deflated = compression == "DEFLATE" and plain and down == height
    simple = not {"NBITS"} & structure.keys() and not dataset.dtypes[0].startswith("complex")
    masked = any(flag.name == "per_dataset" for flag in dataset.mask_flag_enums[number - 1])
    if across != width or (compression and not deflated) or masked or not simple:
        return None
    samples = dataset.count if structure.get("INTERLEAVE") == "PIXEL" else 1
    native = np.dtype(dataset.dtypes[number - 1])
    row_bytes, strips = width * samples * native.itemsize, range(-(-height // down))
    offsets = [int(dataset.get_tag_item(f"BLOCK_OFFSET_0_{n}", "TIFF", number) or 0) for n in strips]
    if not offsets[0] or (np.diff(offsets) != down * row_bytes).any():
        return None
    file = open_file()
    stored, start = native.newbyteorder("<" if file.read(2) == b"II" else ">"), offsets[0]
    if deflated:
        file, start = Inflater(file, start, height * row_bytes), 0

    def read(rows: slice, columns: slice) -> NDArray[Any]:
        file.seek(start + rows.start * row_bytes)
        data = np.empty((rows.stop - rows.start) * row_bytes, np.uint8)
        if file.readinto(data) < len(data):
            raise SeaglintError(DAMAGED)
        if end and rows.stop == height:
            file.seek(end)
        values = data.view(stored).reshape(-1, width, samples)[:, columns, (number - 1) % samples]
        return np.asarray(values, native)

    return read
