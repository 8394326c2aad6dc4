import subprocess
import sys
import zipfile

import pytest
import rasterio
from rasterio.transform import from_origin

from seaglint.simulate.product import Swath, product_xml

UNDER_A_CAP = """
import resource, sys
from seaglint.errors import SeaglintError
from seaglint.scenes import raster
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        read_scene(path, 12, 224, SceneOptions(land="none"))
    except SeaglintError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_inputs_past_a_limit_are_refused_quickly_within_little_memory(tmp_path):
    swath = Swath(lines=60, pixels=90)
    annotation, tiff = f"annotation/{swath.stem}.xml", f"measurement/{swath.stem}.tiff"

    def product(name, changes):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for member, content in (product_xml(swath) | changes).items():
                archive.writestr(f"a.SAFE/{member}", content)
        return tmp_path / name

    def sparse(name, side, count=1):
        place = {"crs": "EPSG:32626", "transform": from_origin(0, 5e6, 50, 50), "dtype": "uint8"}
        blocks = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "interleave": "band"}
        rasterio.open(
            tmp_path / name, "w", "GTiff", side, side, count, sparse_ok=True, **place, **blocks
        ).close()
        return tmp_path / name

    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    laughs = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>'
    cases = {
        "limit for XML": product("xml.zip", {annotation: b" " * 33 * 2**20}),
        "is damaged": product("entities.zip", {annotation: laughs}),
        "unpacks to far more": product("bomb.zip", {tiff: bytes(20 * 2**20)}),
        "over 10,000 files": product("many.zip", dict.fromkeys(map(str, range(10_001)), b"")),
        "over the limit of 4,000,000,000 pixels": sparse("huge.tif", 70_000),
        "pixels in memory": sparse("large.tif", 23_000),
        "over 256 bands": sparse("deep.tif", 10, 300),
    }
    command = [sys.executable, "-c", UNDER_A_CAP, *cases.values()]
    said = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    for words, line in zip(cases, said.splitlines(), strict=True):
        assert words in line
