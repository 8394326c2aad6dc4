"""List a zip, refusing one that could not be listed or unpacked within bounds."""

import io
import struct
import zipfile
import zlib
from pathlib import Path

from seaglint.errors import SeaglintError
from seaglint.readers.limits import MAX_ZIP_ENTRIES, MAX_ZIP_LISTING_BYTES

_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, RuntimeError, ValueError)
_TOO_MANY = f"the zip holds over {MAX_ZIP_ENTRIES:,} files. Unzip it, and name what is wanted of it."


class _Listing(io.BufferedReader):
    """zipfile reads the whole list of files at once, and builds every entry before they can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > MAX_ZIP_LISTING_BYTES:
            raise SeaglintError(_TOO_MANY)
        return super().read(size)


def zip_entries(path: Path) -> list[zipfile.ZipInfo]:
    try:
        with _Listing(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except _FAULTS as error:
        raise _damaged(error) from error
    if len(entries) > MAX_ZIP_ENTRIES:
        raise SeaglintError(_TOO_MANY)
    if any(entry.header_offset < 0 for entry in entries):
        raise _damaged("a file lies before its start")
    return entries


def read_member(path: Path, name: str, most_bytes: int) -> bytes:
    """The start of a file in the zip. Bounded, since a zip can understate what it unpacks to."""
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile unpacks bzip2 and LZMA without any bound, and GDAL cannot read them in place.
            if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise SeaglintError("the zip is packed by another method than Deflate. Unzip it first.")
            with archive.open(name) as member:
                return member.read(most_bytes)
    except _FAULTS as error:
        raise _damaged(error) from error


def _damaged(cause: object) -> SeaglintError:
    return SeaglintError(f"the zip is cut short or damaged ({cause}). Download it again.")
