"""JPEG, PNG, BMP, GIF and WebP with no position, through Pillow, which is quick to import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.formats.side_files import side_files
from seaglint.readers.limits import refuse_oversize_chip
from seaglint.readers.raster import DAMAGED, PICTURE_BANDS, Channel, Raster, Reader

# Pillow drops the low byte of 16-bit colour, so such a PNG is left to GDAL.
_SIGNATURES = re.compile(
    rb"(?P<Jpeg>\xff\xd8)|(?P<Png>\x89PNG(?!.{20}\x10[\x02\x04\x06]))|(?P<Bmp>BM.{4}\0{4})|(?P<Gif>GIF8)"
    rb"|(?P<WebP>RIFF.{4}WEBP)",
    re.DOTALL,
)


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """The last two axes as a viewer shows them, for an EXIF or TIFF orientation from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(-1, -2)
    return pixels[
        ..., :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]


@contextmanager
def _open(path: Path, read_options: ReadOptions) -> Iterator[Raster]:
    with path.open("rb") as file:
        name = found.lastgroup if (found := _SIGNATURES.match(file.read(32))) else "Png"
    # Image.open has a size limit of its own, which warns.
    decoder = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    try:
        with decoder(path) as opened:
            refuse_oversize_chip((opened.height, opened.width), 1)
            if read_options.band is None:
                # A JPEG is decoded straight to grey, which is faster.
                opened.draft("L", None)
            image: Image.Image = opened
            clear = opened.info.get("transparency")
            if image.mode not in ("L", "I", "I;16") and (clear is not None or image.mode == "P"):
                image, clear = image.convert("RGBA"), None
            elif image.mode in ("1", "CMYK"):
                image = image.convert("L")
            pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
            pixels = upright(pixels, opened.getexif().get(ExifTags.Base.Orientation, 1))
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise SeaglintError(DAMAGED) from error
    names = PICTURE_BANDS[len(pixels)]
    yield Raster([Channel.of(name, plane, nodata=clear) for name, plane in zip(names, pixels, strict=True)])


READER = Reader(
    (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp"),
    lambda path, head: bool(_SIGNATURES.match(head)) and not side_files(path),
    _open,
)
