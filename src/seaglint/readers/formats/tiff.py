"""TIFF: GDAL's view of each page, with what GDAL leaves unread (page names, orientation, SNAP's tags)."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.decoding.conventions import time_in
from seaglint.readers.formats import beam_dimap
from seaglint.readers.formats.gdal import channels_of, refuse_deep, tags_of
from seaglint.readers.formats.gdal_offline import TIFF_SIGNATURES, open_dataset, open_local
from seaglint.readers.formats.georeference import from_points
from seaglint.readers.formats.picture import upright
from seaglint.readers.formats.raw_strips import by_rows
from seaglint.readers.limits import refuse_oversize_chip
from seaglint.readers.raster import DAMAGED, Channel, Raster, Reader, buffered

_DESCRIPTION, _ORIENTATION, _PAGE_NAME, _DATE, _TIE_POINTS, _SNAP = 270, 274, 285, 306, 33922, 65000
_LARGEST_STRIP_BYTES = 64 * 2**20


@contextmanager
def _open(path: Path, read_options: ReadOptions) -> Iterator[Raster]:
    with ExitStack() as stack:
        first, _ = stack.enter_context(open_local(path, "GTiff"))
        refuse_deep(len(first.subdatasets))
        # GDAL lists no page that is marked as an overview or a mask.
        pages = {0: first}
        for number in (int(name.split(":")[1]) - 1 for name in first.subdatasets[1:]):
            name = f"GTIFF_DIR:{number + 1}:{path.absolute()}"
            pages[number] = stack.enter_context(open_dataset(name, "GTiff", alone=True))
        height, width = max((page.shape for page in pages.values()), key=np.prod)
        pages = {
            n: page for n, page in pages.items() if page.height > 0.6 * height or page.width > 0.6 * width
        }
        tags = _page_tags(path, list(pages))
        # A page's DateTime is when it was written, unless the pages are days apart.
        days = {str(page.get(_DATE))[:10] for page in tags.values()}
        channels: list[Channel] = []
        for number, page in pages.items():
            own = tags_of(page) if len(pages) > 1 else {}
            if len(days) > 1 and _DATE in tags[number]:
                own.setdefault("datetime", time_in(str(tags[number][_DATE]).replace(":", "-", 2)) or "")
            for one in _page(page, path, tags[number], stack, len(pages) > 1):
                like_first = channels and not one.locate and one.shape == channels[0].shape
                locate = channels[0].locate if like_first else one.locate
                channels.append(replace(one, locate=locate, tags={**own, **one.tags}))
        shared = tags_of(first) | beam_dimap.scene_tags(str(tags[min(tags)].get(_SNAP, "")))
        yield Raster(channels, shared if len(pages) == 1 else {})


def _page(dataset: Any, path: Path, tags: dict[int, Any], stack: ExitStack, named: bool) -> list[Channel]:
    channels = channels_of(dataset, path)
    described = beam_dimap.band_infos(str(tags.get(_SNAP, "")), len(channels))
    # Without terrain correction SNAP writes many tie points, and an idle pixel scale that GDAL believes.
    points = np.ravel(tags.get(_TIE_POINTS, ()))
    for index, one in enumerate(channels):
        if described:
            one = beam_dimap.described(one, described[index])
        if named and not one.name:
            title = str(tags.get(_PAGE_NAME) or tags.get(_DESCRIPTION, ""))
            one = replace(
                one, name=title if len(title) < 100 and "=" not in title and "{" not in title else ""
            )
        if len(points) >= 18 and len(points) % 6 == 0 and not dataset.gcps[0]:
            crs = dataset.crs.to_wkt() if dataset.crs else "EPSG:4326"
            one = replace(
                one, locate=partial(from_points, one.shape, points.reshape(-1, 6)[:, [1, 0, 3, 4]], crs)
            )
        huge = np.prod(one.block) * one.dtype.itemsize > _LARGEST_STRIP_BYTES
        if huge and (read := by_rows(dataset, index + 1, lambda: stack.enter_context(path.open("rb")))):
            one = replace(one, read=read, block=(1, one.shape[1]))
        if not one.locate and tags.get(_ORIENTATION, 1) in range(2, 9):
            one = _turned(one, tags[_ORIENTATION])
        channels[index] = one
    return channels


def _turned(channel: Channel, orientation: int) -> Channel:
    refuse_oversize_chip(channel.shape, 1, channel.block)
    whole, shape = [slice(0, size) for size in channel.shape], channel.shape[:: -1 if orientation > 4 else 1]
    read = buffered(lambda *_: upright(channel.read(*whole), orientation), (shape[0], shape[1]), shape[0])
    return replace(channel, shape=(shape[0], shape[1]), read=read)


def _page_tags(path: Path, numbers: list[int]) -> dict[int, dict[int, Any]]:
    import tifffile

    def quiet(record: logging.LogRecord) -> bool:
        return False

    # It logs what it finds odd in tags that are no concern here, such as a no-data value out of range.
    (logger := logging.getLogger("tifffile")).addFilter(quiet)
    codes = (_DESCRIPTION, _ORIENTATION, _PAGE_NAME, _DATE, _TIE_POINTS, _SNAP)
    try:
        with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
            pages = {number: tiff.pages[number].aspage().tags for number in numbers}
            return {
                n: {code: tags[code].value for code in codes if code in tags} for n, tags in pages.items()
            }
    except Exception as error:  # Damage can trip a parser anywhere.
        raise SeaglintError(DAMAGED) from error
    finally:
        logger.removeFilter(quiet)


READER = Reader(
    (".tif", ".tiff", ".gtif", ".gtiff", ".geotiff"),
    lambda path, head: head.startswith(TIFF_SIGNATURES),
    _open,
)
