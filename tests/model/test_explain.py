import numpy as np
import pytest

import seaglint
from seaglint.model.options import PredictOptions
from seaglint.readers.chip import read_chip
from seaglint.runtime.backbone import Backbone, lay_out
from seaglint.runtime.devices import open_network
from seaglint.simulate.chips import simulate_chip

BLOCKS = ("penultimate", "strongest", "shape", "texture")
QUARTERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


class Transparent:
    """A network whose three channels are plain to see: how dark, how bright and how striped a patch is."""

    precision, batch_size = "f32", 64

    def __init__(self, sides):
        self.sides = sides
        self.blocks = lay_out(dict.fromkeys(BLOCKS if len(sides) == 3 else BLOCKS[:1], 3))

    def __call__(self, images):
        return self.with_maps(images)[0]

    def with_maps(self, images):
        stripes = np.maximum(np.abs(images - np.roll(images, 2, axis=2)) - 3, 0)
        pixels = np.concatenate([np.maximum(-images - 0.8, 0), np.maximum(images - 2, 0), stripes], 1)
        maps = [pixels.reshape(-1, 3, n, 64 // n, n, 64 // n).mean((3, 5)) for n in self.sides]
        parts = [pixels.mean((2, 3))]
        if len(maps) == 3:
            parts += [maps[0].max((2, 3)), maps[1].mean((2, 3)), maps[2].mean((2, 3))]
        return np.hstack(parts), dict(zip(BLOCKS[:1] + BLOCKS[2:], maps, strict=False))


def planted(**quarters):
    amplitude = simulate_chip("plain_sea", np.random.default_rng(0), 64)
    for kind, (row, column) in quarters.items():
        patch = amplitude[6 + 32 * row : 26 + 32 * row, 6 + 32 * column : 26 + 32 * column]
        where, gain = {"oil": (np.s_[:], 0.2), "farm": (np.s_[::4, ::4], 3), "stripes": (np.s_[::4], 4)}[kind]
        patch[where] *= gain
    return seaglint.Chip(amplitude, np.ones((64, 64), bool))


def peak_quarter(why):
    return tuple(int(2 * at // len(why.heat)) for at in np.unravel_index(why.heat.argmax(), why.heat.shape))


@pytest.mark.parametrize(
    ("sides", "settings"),
    [((8, 8, 8), {}), ((2, 8, 16), {"members": 2}), ((8,), {"head": "linear"}), ((), {})],
    ids=["transformer", "convolutional-ensemble", "last-layer-linear", "no-map"],
)
def test_the_peak_lies_on_what_the_answer_is_about(simulated, tiny, monkeypatch, sides, settings):
    monkeypatch.setattr("seaglint.runtime.encoder.open_network", lambda *_: Transparent(sides))
    model = seaglint.train(simulated / "train", **tiny | {"copies": 0} | settings)
    chips = [planted(oil=here, farm=there) for here, there in zip(QUARTERS, QUARTERS[::-1], strict=True)]
    oil, farms = (model.explain(chips, labels=[label] * 4) for label in ("oil", "wind_farms"))
    assert [peak_quarter(why) for why in oil] == QUARTERS
    assert [peak_quarter(why) for why in farms] == QUARTERS[::-1]
    assert all(why.heat.min() >= 0 and why.heat.max() == 1 for why in oil + farms)
    unknown = model.explain([planted(stripes=here) for here in QUARTERS], labels=["unknown"] * 4)
    assert [peak_quarter(why) for why in unknown] == QUARTERS


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_efficientnet"])
def test_real_networks_give_the_maps_that_their_features_are_pooled_from(name):
    from seaglint.runtime.torch.modules import find_weights

    images = np.random.default_rng(0).normal(size=(2, 1, 64, 64)).astype(np.float32)
    backbone = Backbone(name, 64, "layers", find_weights(name, 64, "random", 0))
    network = open_network(backbone, "torch-cpu")
    embeddings, maps = network.with_maps(images)
    last, earlier, _ = maps.values()
    assert tuple(network.blocks) == BLOCKS and network.blocks["texture"].stop == embeddings.shape[1]
    assert embeddings[:, network.blocks["strongest"]] == pytest.approx(last.max((2, 3)), abs=0.02)
    assert embeddings[:, network.blocks["shape"]] == pytest.approx(earlier.mean((2, 3)), abs=0.02)


def test_a_training_chip_is_nearest_to_itself_and_named_once_despite_its_views(tiny_model, simulated):
    (why,) = tiny_model.explain([read_chip(simulated / "train/oil/oil_0007.png")], ["oil"])
    first = why.nearest[0]
    assert (why.label, first.name, first.label) == ("oil", "oil/oil_0007.png", "oil")
    assert first.likeness > 0.98
    assert len({one.name for one in why.nearest}) == 3


def test_openvino_and_torch_draw_one_map(tiny_folder, monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    model, chips = seaglint.load(tiny_folder), [planted(oil=(0, 1))]
    first, second = (
        model.explain(chips, ["oil"], PredictOptions(device=device))[0].heat
        for device in ("cpu", "torch-cpu")
    )
    assert np.abs(first - second).max() < 0.01
