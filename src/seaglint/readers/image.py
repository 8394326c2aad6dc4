"""Open a JPEG, PNG or TIFF by its content, whatever its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from seaglint.errors import SeaglintError
from seaglint.readers.stack import PICTURE_BANDS, Stack, refuse_oversize

DAMAGED = "the image is damaged or cut short. Copy or export it again."
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Bit depth and colour type in a PNG's header. Pillow drops the low byte of these.
_DEEP_COLOUR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")


@contextmanager
def open_stack(path: Path, keep_colours: bool) -> Iterator[Stack]:
    """The file's bands. Without `keep_colours`, a JPEG is decoded straight to grey, which is faster."""
    head = _head(path)
    png = head.startswith(b"\x89PNG")
    if head.startswith(_TIFF) or (png and head[24:26] in _DEEP_COLOUR):
        from seaglint.readers.tiff import open_raster

        with open_raster(path, "PNG" if png else "GTiff", DAMAGED) as stack:
            yield stack
    elif png or head.startswith(b"\xff\xd8"):
        yield _picture(path, png, keep_colours)
    elif head:
        raise SeaglintError("not a PNG, JPEG or TIFF image. Export the chip as one of those.")
    else:
        raise SeaglintError("the file is empty. Copy or export it again.")


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            cause = "not a file" if path.exists() else "no such file"
            raise SeaglintError(f"{cause}. Check the path; a table's paths start from its own folder.")
        with path.open("rb") as file:
            return file.read(26)
    except OSError as error:
        raise SeaglintError(f"cannot be read ({error.strerror}). Check its path and permissions.") from error


def _picture(path: Path, png: bool, keep_colours: bool) -> Stack:
    decoder = PngImagePlugin.PngImageFile if png else JpegImagePlugin.JpegImageFile
    try:
        with decoder(path) as opened:
            refuse_oversize(opened.height, opened.width, 1)
            if not keep_colours:
                opened.draft("L", None)
            image: Image.Image = opened
            clear = opened.info.get("transparency")
            if image.mode not in ("L", "I", "I;16") and (clear is not None or image.mode == "P"):
                image, clear = image.convert("RGBA"), None
            elif image.mode in ("1", "CMYK"):
                image = image.convert("L")
            pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise SeaglintError(DAMAGED) from error
    if clear is not None:
        pixels = np.ma.masked_array(pixels, pixels == clear)
    return Stack(PICTURE_BANDS[len(pixels)], pixels.__getitem__)
