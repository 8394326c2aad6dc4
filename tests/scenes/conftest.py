import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin

from seaglint.model.store import folder as store
from seaglint.results import Prediction
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene


@dataclass(frozen=True)
class Rule:
    """Stands in for a model: dark patches are oil, and bright ones unknown."""

    classes: tuple = ("oil", "plain_sea")
    background: tuple = ("plain_sea",)
    tile_km: float | None = 12
    size_px: int = 224
    name: str = "rule"
    fingerprint: str = "one"
    bright_share: float = 0.01

    def threshold(self, predict_options=None):
        return SimpleNamespace(rate=predict_options.false_unknown_rate or 0.01, promise=lambda: "By rule.")

    def watch(self, predict_options):
        misses = SimpleNamespace(rate=predict_options.miss_rate)
        return predict_options.watch and SimpleNamespace(
            name=predict_options.watch, misses=misses, promise=lambda: "Few."
        )

    def explain(self, chips, labels, device):
        return [SimpleNamespace(heat=np.zeros((32, 32), np.float32), nearest=()) for _ in chips]

    def stream(self, inputs, read_options=None, predict_options=None):
        for source in inputs:
            seen = source.data.amplitude[source.data.valid]
            level = seen / np.median(seen[::7])
            dark = float((level < 0.5).mean())
            best = self.classes[dark < 0.002]
            label = "unknown" if (level > 1.7).mean() > self.bright_share else best
            # The alert is for fainter patches than the label needs.
            faint = float((level < 0.65).mean())
            answer = Prediction(source.name, label, best, 0.5 + dark / 2, 0.0, 0.5)
            chances = dict(zip(self.classes, (faint, 1 - faint), strict=False))
            yield replace(
                answer, probabilities=chances, alert=faint > 0.002 if predict_options.watch else None
            )


@pytest.fixture(scope="module", autouse=True)
def rules_pass_for_models():
    as_model = store.as_model
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "as_model", lambda one: one if isinstance(one, Rule) else as_model(one))
        yield


@pytest.fixture(scope="session")
def rule():
    return Rule()


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    """A simulated product with oil, sea ice and more oil, and its truth."""
    path = tmp_path_factory.mktemp("product") / "pass.zip"
    return path, write_scene(path, ["oil", "sea_ice", "plain_sea", "plain_sea", "plain_sea", "oil"])


@pytest.fixture
def small_product(tmp_path):
    """Writes an empty simulated sea of 15 x 40 km as a folder, which a test may then damage."""

    def write(name="small.SAFE", sea_db=0, **swath):
        write_scene(tmp_path / name, [], swath=Swath(lines=600, pixels=1600, **swath), sea_db=sea_db)
        return tmp_path / name

    return write


@pytest.fixture
def sea():
    """Makes the sigma0 of a speckled sea at -15 dB."""
    return lambda *shape: np.random.default_rng(0).gamma(40, 0.0316 / 40, shape).astype(np.float32)


@pytest.fixture
def raster(tmp_path):
    """Writes a raster, by default of 100 m pixels in the open Atlantic."""

    def write(values, name="sea.tif", names=None, **profile):
        values = np.reshape(values, (-1, *values.shape[-2:]))
        if "gcps" not in profile:
            profile = {"crs": "EPSG:32626", "transform": from_origin(400_000, 5_000_000, 100, 100), **profile}
        count, height, width = values.shape
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        driver = profile.pop("driver", "GTiff")
        with rasterio.open(path, "w", driver, width, height, count, dtype=values.dtype, **profile) as out:
            out.write(values)
            if names:
                out.descriptions = names
        return path

    return write


@pytest.fixture(scope="session")
def make_scene(shared, tmp_path_factory):
    """Fills a real product's metadata with a synthetic sea and real chips."""

    def make(base, *options):
        path = tmp_path_factory.mktemp("made") / "made.zip"
        base, chips = next((shared / "scenes/grd").glob(base)), shared / "data/csiro/ocean-test.csv"
        tool = [sys.executable, shared / "tools/make_scene.py", base, chips, path, "--co-only", *options]
        subprocess.run(tool, check=True, capture_output=True)
        made.append(path.parent)
        return path

    made = []
    yield make
    for folder in made:
        shutil.rmtree(folder)


@pytest.fixture
def shown(monkeypatch):
    """The chips that the rule is asked about, in order."""
    chips, stream = [], Rule.stream

    def spy(self, inputs, **options):
        sources = list(inputs)
        chips.extend(source.data for source in sources)
        return stream(self, sources, **options)

    monkeypatch.setattr(Rule, "stream", spy)
    return chips
