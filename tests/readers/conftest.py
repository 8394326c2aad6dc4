import numpy as np
import pytest
from pyproj import Geod, Transformer

from seaglint.chips.chip import ReadOptions
from seaglint.readers.find_scenes import find_scenes
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene


@pytest.fixture(scope="session")
def scenes_in():
    """Reads every scene of some input, at 100 m."""

    def read(source, size_px=120, **read_options):
        options = SceneOptions(ReadOptions(**read_options), land="none")
        found = find_scenes(source, options.read_options).scenes
        return [read_scene(scene, 12, size_px, options) for scene in found]

    return read


@pytest.fixture
def slick(sea):
    """A sea of 130 x 150 pixels, with a patch 10 dB darker whose centre is at row 40 and column 100."""
    power = sea(130, 150)
    power[35:45, 90:110] /= 10
    return power


@pytest.fixture(scope="session")
def slick_miss_m():
    """How far a scene's dark patch lies from a position: by default, where `raster` puts that of `slick`."""
    default = Transformer.from_crs(32626, 4326, always_xy=True).transform(410_000, 4_996_000)

    def miss(scene, lonlat=default):
        dark = scene.valid & (scene.amplitude < 0.5 * np.median(scene.amplitude))
        row, column = (np.argwhere(dark).mean(0) + 0.5) / scene.cell
        return Geod(ellps="WGS84").inv(*scene.grid.lonlat(row, column), *lonlat)[2]

    return miss
