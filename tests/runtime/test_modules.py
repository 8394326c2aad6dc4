from functools import partial

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from seaglint.errors import SeaglintError, UsageError
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import open_network
from seaglint.runtime.torch.modules import build, find_weights

SWIN = "swinv2_tiny_window8_256"
IMAGES = np.random.default_rng(0).normal(size=(3, 1, 64, 64)).astype(np.float32)


@pytest.fixture(params=["test_vit", "test_convnext", "test_efficientnet", "test_resnet", SWIN])
def family(request, monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    if request.param == SWIN:
        narrow = {"embed_dim": 16, "depths": (2, 1, 1, 1), "num_heads": (1, 1, 2, 2)}
        monkeypatch.setattr(timm, "create_model", partial(timm.create_model, **narrow))
    return request.param


def backbone(name, pooling="last", weights="random"):
    return Backbone(name, 64, pooling, find_weights(name, 64, str(weights), 0))


def test_both_poolings_begin_with_timms_penultimate_vector(family):
    last, layers = (open_network(backbone(family, p), "torch-cpu")(IMAGES) for p in ("last", "layers"))
    with torch.no_grad():
        expected = build(backbone(family)).trunk(torch.from_numpy(IMAGES)).numpy()
    assert np.allclose(last, expected, atol=1e-5)
    assert np.allclose(layers[:, : last.shape[1]], expected, atol=1e-5)
    assert layers.shape[1] > last.shape[1]
    assert np.isfinite(layers).all()


def test_openvino_gives_the_features_that_torch_gives(family):
    ours, reference = (open_network(backbone(family, "layers"), d)(IMAGES) for d in ("cpu", "torch-cpu"))
    assert np.abs(ours - reference).max() < 0.01 * np.abs(reference[0] - reference[1]).max()


def test_published_colour_weights_see_a_chip_as_grey_in_three_channels(family, tmp_path):
    size = {"img_size": 64} if family in ("test_vit", SWIN) else {}
    published = timm.create_model(family, **size).eval()
    save_file(published.state_dict(), tmp_path / "w.safetensors")
    with torch.no_grad():
        grey = torch.from_numpy(IMAGES).expand(-1, 3, -1, -1)
        expected = published.forward_head(published.forward_features(grey), pre_logits=True).numpy()
    ours = open_network(backbone(family, weights=tmp_path / "w.safetensors"), "torch-cpu")(IMAGES)
    assert np.abs(ours - expected).max() < 1e-3 * np.abs(expected).max()


def test_published_position_embeddings_are_resampled_to_our_size(tmp_path):
    published = timm.create_model("test_vit", img_size=160)
    save_file(published.state_dict(), tmp_path / "w.safetensors")
    trunk = build(backbone("test_vit", weights=tmp_path / "w.safetensors")).trunk
    assert trunk.pos_embed.shape[1] == 1 + (64 // 16) ** 2
    assert torch.equal(trunk.blocks[0].mlp.fc1.weight, published.blocks[0].mlp.fc1.weight)


def test_weights_of_another_architecture_are_refused(family, tmp_path):
    save_file(timm.models.test_byobnet().state_dict(), tmp_path / "w.safetensors")
    with pytest.raises(SeaglintError, match=f"not weights of {family}"):
        build(backbone(family, weights=tmp_path / "w.safetensors"))


@pytest.mark.parametrize(
    "spoil", [lambda name: f"module.{name}", lambda name: name.replace("layer4", "other")]
)
def test_weights_that_would_leave_layers_random_are_refused(tmp_path, spoil):
    state = timm.create_model("test_resnet").state_dict()
    save_file({spoil(name): value for name, value in state.items()}, tmp_path / "w.safetensors")
    with pytest.raises(SeaglintError, match="not weights of"):
        build(backbone("test_resnet", weights=tmp_path / "w.safetensors"))


@pytest.mark.parametrize("name", ["resnet_18", "hf-hub:someone/net", ""])
def test_a_name_that_is_no_timm_architecture_is_a_usage_error(name):
    with pytest.raises(UsageError, match="not a timm architecture"):
        backbone(name)


def test_a_tag_that_timm_lacks_is_refused():
    with pytest.raises(SeaglintError, match="no such pretrained weights"):
        backbone("test_resnet.in2k", weights="pretrained")
