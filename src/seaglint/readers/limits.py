"""The largest inputs that are read. Each limit lies well above real products; docs/inputs.md lists them."""

from seaglint.errors import SeaglintError
from seaglint.readers.raster import Channel

MAX_XML_BYTES = 32 * 2**20
MAX_ZIP_ENTRIES = 10_000
MAX_ZIP_LISTING_BYTES = 800 * MAX_ZIP_ENTRIES
MAX_ANNOTATIONS = 8
MAX_VECTORS = 2_000
MAX_CHIP_PIXELS = 64_000_000
MAX_CHIP_BANDS = 64
MAX_CHIP_VALUES = 4 * MAX_CHIP_PIXELS
MAX_SIDE_PX = 200_000
MAX_BANDS = 256
MAX_PIXELS = 4_000_000_000
MAX_AVERAGED_PIXELS = 500_000_000
MAX_BLOCK_ROW_BYTES = 2 * 2**30
MAX_TILES = 500_000


def refuse_oversize_chip(shape: tuple[int, int], bands: int, block: tuple[int, int] = (1, 1)) -> None:
    (height, width), (down, across) = shape, block
    if height * width > MAX_CHIP_PIXELS:
        raise SeaglintError(
            f"{width} x {height} pixels is over the limit of {MAX_CHIP_PIXELS:,} for a chip. "
            "Use `seaglint scan` for a whole scene."
        )
    if bands > MAX_CHIP_BANDS or height * width * bands > MAX_CHIP_VALUES:
        raise SeaglintError(
            f"{bands} bands of {width} x {height} pixels is over the limit for a chip ({MAX_CHIP_BANDS} "
            f"bands, {MAX_CHIP_VALUES:,} values). Export the co-polarised band alone."
        )
    # A tile is decoded whole, however little of it the image fills.
    if down * across > MAX_CHIP_PIXELS or down * across * bands > MAX_CHIP_VALUES:
        raise SeaglintError(
            f"its tiles of {across} x {down} pixels are over the limit for a chip. "
            "Export it with smaller tiles."
        )


def refuse_oversize_scene(channel: Channel) -> None:
    (height, width), (down, across) = channel.shape, channel.block
    if max(height, width) > MAX_SIDE_PX or height * width > MAX_PIXELS:
        raise SeaglintError(
            f"at {height:,} x {width:,} pixels it is over the limit of {MAX_PIXELS:,} pixels, "
            f"or {MAX_SIDE_PX:,} a side. Cut it into parts."
        )
    if down * max(across, width) * channel.dtype.itemsize > MAX_BLOCK_ROW_BYTES:
        raise SeaglintError("it is stored in blocks too large to read. Save it as a tiled GeoTIFF.")


def declares_entities(xml: bytes) -> bool:
    """Entities let XML grow a hundredfold as it is parsed. No product or VRT has any."""
    # Without its zero bytes, UTF-16 reads as the other encodings do.
    return b"<!ENTITY" in xml.replace(b"\0", b"")
