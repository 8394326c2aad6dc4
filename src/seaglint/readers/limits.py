"""The largest scenes that are read. Each limit lies well above real products; docs/scanning.md lists them."""

MAX_XML_BYTES = 32 * 2**20
MAX_ZIP_ENTRIES = 10_000
MAX_ZIP_LISTING_BYTES = 800 * MAX_ZIP_ENTRIES
MAX_ANNOTATIONS = 8
MAX_VECTORS = 2_000
MAX_SIDE_PX = 200_000
MAX_BANDS = 256
MAX_PIXELS = 4_000_000_000
MAX_AVERAGED_PIXELS = 500_000_000
MAX_BLOCK_ROW_BYTES = 2 * 2**30
MAX_TILES = 500_000


def declares_entities(xml: bytes) -> bool:
    """Entities let XML grow a hundredfold as it is parsed. No product or VRT has any."""
    # Without its zero bytes, UTF-16 reads as the other encodings do.
    return b"<!ENTITY" in xml.replace(b"\0", b"")


def max_measurement_bytes(lines: int, pixels: int) -> int:
    """What a zipped uint16 TIFF may unpack to: twice its pixels, which leaves room for overviews."""
    return 4 * lines * pixels + 16 * 2**20
