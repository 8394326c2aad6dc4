import shutil

import pytest
from planted_maps import scan, write_sea


@pytest.fixture(scope="session")
def scanned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    scan(write_sea(folder / "sea.tif"), folder / "maps", watch="oil", time="2024-06-01T08:15")
    return folder


@pytest.fixture
def maps(scanned, tmp_path):
    """A folder of maps with the one scene `sea`, of planted_maps.PLANTED."""
    return shutil.copytree(scanned / "maps", tmp_path / "maps")


@pytest.fixture
def faults():
    found = []
    yield found
    assert not found
