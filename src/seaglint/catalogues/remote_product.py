"""Read a catalogue's product where it lies: its XML, and only those blocks of its band that are needed."""

import hashlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

from numpy.typing import NDArray

from seaglint.catalogues.catalogue import Catalogue
from seaglint.catalogues.credentials import located
from seaglint.catalogues.http import Answer, BadAnswer, fetch
from seaglint.catalogues.items import Item
from seaglint.catalogues.remote_file import CONNECTIONS, Cursor, Range, RemoteFile
from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.dates import TIME_FORMAT
from seaglint.readers.formats.gdal_offline import open_dataset
from seaglint.readers.limits import MAX_XML_BYTES, declares_entities
from seaglint.readers.raster import Channel, Raster
from seaglint.readers.scene import SceneRef
from seaglint.readers.sentinel1.annotation import Annotation
from seaglint.readers.sentinel1.grd import band_of, product_raster

_BAND = "band.tiff"
_LEADER_BYTES = 4
"""A Cloud Optimized GeoTIFF may have this many before and after each block, which GDAL reads too."""


def scene_of(catalogue: Catalogue, item: Item) -> SceneRef:
    one = item.slice
    checksum = hashlib.sha256(f"{one.mission} {one.start_s} {one.datatake}".encode()).hexdigest()[:32]
    remote = RemoteProduct(catalogue, item)
    return SceneRef(
        Path(item.name), item.name, time=item.time, checksum=checksum, mission=one.mission, remote=remote
    )


@dataclass(frozen=True)
class RemoteProduct:
    catalogue: Catalogue
    item: Item

    @property
    def origin(self) -> dict[str, Any]:
        item, end_time = self.item, self.item.end.strftime(TIME_FORMAT)
        return {"path": item.id, "catalogue": self.catalogue.name, "end_time": end_time}

    @contextmanager
    def open(self, read_options: ReadOptions) -> Iterator[Raster]:
        item = self.item
        names = [name for name in item.hrefs if name != item.measurement]
        with ThreadPoolExecutor(CONNECTIONS - 1) as pool:
            contents = pool.map(self._xml, names)
            file = RemoteFile(*located(self.catalogue, item.hrefs[item.measurement], item.region))
            xml = _Files(dict(zip(names, contents, strict=True)))
        try:
            with closing(file), ExitStack() as stack:
                yield product_raster(xml, read_options, partial(_band, file, stack))
        except SeaglintError as error:
            raise file.failure or error from None

    def _xml(self, name: str) -> bytes:
        url, credentials = located(self.catalogue, self.item.hrefs[name], self.item.region)
        return fetch(url, _whole_xml, name, credentials)


@dataclass(frozen=True)
class _Files:
    contents: Mapping[str, bytes]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(content) for name, content in self.contents.items()}

    def read(self, name: str) -> bytes:
        return self.contents[name]


def _band(file: RemoteFile, stack: ExitStack, stem: str, about: Annotation) -> Channel:
    def opener(name: str, mode: str = "rb") -> Cursor:
        if name != _BAND:
            raise FileNotFoundError(name)
        return Cursor(file)

    tiff = stack.enter_context(open_dataset(_BAND, "GTiff", alone=True, opener=opener))
    channel = band_of(tiff, "its band", about, Path(_BAND))

    def read(rows: slice, columns: slice) -> NDArray[Any]:
        pixels = channel.read(rows, columns)
        if file.failure:
            raise file.failure
        return pixels

    return replace(channel, read=read, expect=lambda rows, columns: file.expect(_blocks(tiff, rows, columns)))


def _blocks(tiff: Any, rows: slice, columns: slice) -> Iterator[Range]:
    """The bytes of the blocks under a window, row by row."""
    down, across = tiff.block_shapes[0]
    for row in range(rows.start // down, -(-rows.stop // down)):
        for column in range(columns.start // across, -(-columns.stop // across)):
            start, size = (
                int(tiff.get_tag_item(f"BLOCK_{name}_{column}_{row}", "TIFF", 1) or 0)
                for name in ("OFFSET", "SIZE")
            )
            if size:
                yield max(start - _LEADER_BYTES, 0), start + size + _LEADER_BYTES


def _whole_xml(answer: Answer) -> bytes:
    if len(answer.content) > MAX_XML_BYTES or declares_entities(answer.content):
        raise SeaglintError("its XML is unlike that of any real product. Try another --catalogue.")
    try:
        expat.ParserCreate().Parse(answer.content, True)
    except expat.ExpatError:
        raise BadAnswer("its answer is not whole XML") from None
    return answer.content
