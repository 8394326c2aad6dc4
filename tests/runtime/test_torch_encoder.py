import numpy as np
import pytest
import torch

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import prepare
from seaglint.chips.views import views
from seaglint.errors import SeaglintError
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.torch import network as on_torch
from seaglint.runtime.torch.encoder import DeviceEncoder
from seaglint.runtime.torch.modules import find_weights
from seaglint.runtime.torch.network import TorchNetwork

SIZE = 32
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


def chips():
    rng = np.random.default_rng(0)

    def speckle(shape, looks=4, gain=1.0):
        return (gain * np.sqrt(rng.gamma(looks, 1 / looks, shape))).astype(np.float32)

    coast, ship, lone = speckle((90, 70)), speckle((SIZE, SIZE)), np.zeros((SIZE, SIZE), np.float32)
    coast[np.tri(90, 70, dtype=bool)] = np.nan
    ship[5, 7], lone[3, 20] = 900, 7
    sliver = speckle((64, 64))
    sliver[:, 5:] = np.nan
    calm = speckle((200, 200), looks=400, gain=1e-4)
    images = [speckle((50, 120), gain=3000), coast, speckle((9, 12)), ship, lone, sliver, calm]
    return [Chip(image, np.isfinite(image)) for image in images]


class Pixels(torch.nn.Module):
    """A network whose embeddings are what it was shown, and which has room for only so many images."""

    def __init__(self, room=10**6):
        super().__init__()
        self.room, self.batches = room, []

    def forward(self, images):
        if len(images) > self.room:
            raise torch.OutOfMemoryError
        self.batches.append(len(images))
        return images.flatten(1)


@pytest.fixture(scope="module")
def backbone():
    return Backbone("test_resnet", SIZE, "layers", find_weights("test_resnet", SIZE, "random", 0))


@pytest.fixture(params=["cpu", CUDA])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def showing(backbone, device, monkeypatch):
    """An encoder on `Pixels`, in mixed precision, which must not reach the views."""

    def encoder(pixels, batch_size, turn=True, method="speckle_adaptive"):
        monkeypatch.setattr(on_torch, "build", lambda _: pixels)
        monkeypatch.setattr(on_torch, "half_precision", lambda _: torch.float16)
        network = TorchNetwork(backbone, device, False)
        network.batch_size = batch_size
        return DeviceEncoder(network, SIZE, turn, method)

    return encoder


def on_the_cpu(wanted, turn=True, method="speckle_adaptive"):
    return np.stack([views(prepare(chip, SIZE, method), wanted, turn) for chip in chips()])


@pytest.mark.parametrize(("turn", "method"), [(True, "speckle_adaptive"), (False, "median_stretch")])
@pytest.mark.parametrize("batch_size", [1, 5, 256])
@pytest.mark.parametrize("wanted", [range(1), range(1, 4), range(4, 32), range(64)], ids=str)
def test_the_network_sees_what_prepare_and_views_give_in_full_batches(
    showing, wanted, batch_size, turn, method
):
    encoder = showing(pixels := Pixels(), batch_size, turn, method)
    shown = encoder([encoder.preprocess(chip) for chip in chips()], wanted)
    assert (shown.dtype, shown.shape) == (np.float32, (7, len(wanted), SIZE**2))
    assert np.abs(shown - on_the_cpu(wanted, turn, method).reshape(shown.shape)).max() < 1e-4
    assert set(pixels.batches[:-1]) <= {batch_size}
    assert sum(pixels.batches) == 7 * len(wanted)


def test_running_out_of_memory_loses_and_repeats_no_view(showing):
    encoder = showing(Pixels(room=11), 64)
    shown = encoder([encoder.preprocess(chip) for chip in chips()], range(4, 32))
    assert np.abs(shown - on_the_cpu(range(4, 32)).reshape(shown.shape)).max() < 1e-4
    assert encoder.network.batch_size == 8


def test_features_in_mixed_precision_stay_near_those_of_the_cpu_in_full_precision(backbone, device):
    encoder = DeviceEncoder(TorchNetwork(backbone, device, False), SIZE, True, "speckle_adaptive")
    ours = encoder([encoder.preprocess(chip) for chip in chips()], range(10))
    images = on_the_cpu(range(10)).reshape(-1, 1, SIZE, SIZE)
    expected = TorchNetwork(backbone, torch.device("cpu"), True)(images).reshape(ours.shape)
    assert np.linalg.norm(ours - expected) < 0.02 * np.linalg.norm(expected)


def test_what_is_held_of_a_large_chip_is_no_larger_than_the_networks_input(showing):
    large = np.random.default_rng(0).random((1000, 1500), np.float32)
    inputs = showing(Pixels(), 8).preprocess(Chip(large, large > 0.1))
    assert (inputs.nbytes, inputs.base) == (4 * SIZE**2, None)


def test_a_blank_chip_is_refused_and_no_chips_have_no_embeddings(showing):
    encoder = showing(Pixels(), 8)
    with pytest.raises(SeaglintError, match="blank"):
        encoder.preprocess(Chip(np.ones((20, 20), np.float32), np.ones((20, 20), bool)))
    assert encoder([], range(1, 4)).shape == (0, 3, SIZE**2)
