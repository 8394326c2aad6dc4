"""Input past each stated limit, read in one process whose memory is capped."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import rasterio
from PIL import Image
from rasterio.transform import from_origin

from seaglint.simulate.product import Swath, product_xml

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
import rasterio, tifffile, pyproj
from seaglint.readers.chip import read_chip
from seaglint.readers.inputs import sources
from seaglint.labels.annotations import read_annotations
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene

readers = {
    "chip": read_chip,
    "table": lambda path: list(sources(path)),
    "scene": lambda path: read_scene(path, 12, 224, SceneOptions(land="none")),
    "labels": read_annotations,
}
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        readers[path.name.split("-")[0]](path)
        said[path.name] = "read"
    except Exception as error:
        said[path.name] = f"{type(error).__name__}: {error}"
print(json.dumps(said))
"""
REFUSALS = {
    "chip-wide.png": "over the limit of 64,000,000",
    "chip-wide.jpg": "over the limit of 64,000,000",
    "chip-wide.tif": "over the limit of 64,000,000",
    "chip-bands.tif": "64 bands",
    "chip-values.tif": "256,000,000 values",
    "chip-tile.tif": "smaller tiles",
    "table-rows.csv": "5,000,000 rows",
    "table-line.csv": "100,000 characters",
    "scene-xml.zip": "limit for XML is 32 MB",
    "scene-understated.zip": "damaged",
    "scene-entities.zip": "declares entities",
    "scene-entities.vrt": "plain VRT",
    "scene-bomb.zip": "unpacks to far more",
    "scene-bzip2.zip": "another method than Deflate",
    "scene-many.zip": "over 10,000 files",
    "scene-million.zip": "over 10,000 files",
    "scene-huge.tif": "over the limit of 4,000,000,000 pixels",
    "scene-large.tif": "500,000,000 pixels in memory",
    "scene-deep.tif": "over 256 bands",
    "labels-long.geojson": "limit of 1 GB",
    "labels-bomb.zip": "limit of 1 GB",
    "labels-million.zip": "over 10,000 files",
}


def empty_tiff(path, side, count=1, tile=1024, dtype="uint8"):
    place = {"crs": "EPSG:32626", "transform": from_origin(0, 5e6, 50, 50), "dtype": dtype}
    blocks = {"tiled": True, "blockxsize": tile, "blockysize": tile, "interleave": "band"}
    rasterio.open(path, "w", "GTiff", side, side, count, sparse_ok=True, **place, **blocks).close()


def hollow(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def pack(path, members, stated=None, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        for name, size in (stated or {}).items():
            archive.getinfo(name).file_size = size


def write_chips(folder):
    for suffix in ("png", "jpg"):
        Image.new("L", (40, 24)).save(folder / f"chip-wide.{suffix}")
    png, jpeg = ((folder / f"chip-wide.{suffix}").read_bytes() for suffix in ("png", "jpg"))
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    (folder / "chip-wide.png").write_bytes(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    (folder / "chip-wide.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 24, 40), b"\xea\x60" * 2))
    empty_tiff(folder / "chip-wide.tif", 8001, dtype="float64")
    empty_tiff(folder / "chip-bands.tif", 100, 65)
    empty_tiff(folder / "chip-values.tif", 8000, 5, dtype="float64")
    empty_tiff(folder / "chip-tile.tif", 100, tile=2**15)
    empty_tiff(folder / "chip-allowed.tif", 8000, dtype="float64")


def write_scenes(folder):
    swath = Swath(lines=60, pixels=90)
    annotation, tiff = f"annotation/{swath.stem}.xml", f"measurement/{swath.stem}.tiff"
    product, padded = product_xml(swath), b" " * 33 * 2**20
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    # Parsers allow growth in proportion to the text before it.
    laughs = f'<!DOCTYPE a [<!ENTITY e0 "{"ha" * 500}">{entities}]><a>{" " * 4 * 2**20}&e10;</a>'
    pack(folder / "scene-xml.zip", product | {annotation: padded})
    pack(folder / "scene-understated.zip", product | {annotation: padded}, {annotation: 1000})
    pack(folder / "scene-entities.zip", product | {annotation: laughs.encode("utf-16")})
    (folder / "scene-entities.vrt").write_text(laughs.replace("<a>", "<VRTDataset>").replace("ha" * 400, ""))
    pack(folder / "scene-bomb.zip", product | {tiff: bytes(20 * 2**20)})
    pack(folder / "scene-bzip2.zip", product, method=zipfile.ZIP_BZIP2)
    pack(folder / "scene-many.zip", dict.fromkeys(map(str, range(10_001)), b""), method=zipfile.ZIP_STORED)
    listing = (b"PK\1\2" + bytes(42)) * 10**6
    end = struct.pack("<4s8xLLH", b"PK\5\6", len(listing), 0, 0)
    (folder / "scene-million.zip").write_bytes(b"PK\3\4" + listing + end)
    empty_tiff(folder / "scene-huge.tif", 70_000)
    empty_tiff(folder / "scene-large.tif", 23_000)
    empty_tiff(folder / "scene-deep.tif", 10, 257)


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_chips(folder)
    write_scenes(folder)
    (folder / "table-rows.csv").write_text("path\n" + "a\n" * 5_000_001)
    hollow(folder / "table-line.csv", 2**30)
    hollow(folder / "labels-long.geojson", 2**30 + 1)
    pack(folder / "labels-bomb.zip", {"a.shp": b"\0\0\x27\x0a", "a.dbf": b""}, {"a.dbf": 2**30})
    (folder / "labels-million.zip").hardlink_to(folder / "scene-million.zip")
    command = [sys.executable, "-c", UNDER_A_CAP, folder]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=300, check=True).stdout)


def test_the_cap_is_too_small_for_a_chip_just_within_the_limits(said):
    assert said["chip-allowed.tif"].startswith("MemoryError")


@pytest.mark.parametrize("name", REFUSALS)
def test_input_past_a_limit_is_refused_before_it_is_held(said, name):
    kind, place, cause = said[name].split(": ", 2)
    assert (kind, place.endswith(name), "\n" in cause) == ("SeaglintError", True, False)
    assert REFUSALS[name] in cause
