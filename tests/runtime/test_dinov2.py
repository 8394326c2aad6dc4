"""Our own graph of the default backbone, against timm's, on random weights in the published shapes."""

import sys

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from seaglint.runtime.backbone import DEFAULT_NAMES, Backbone
from seaglint.runtime.devices import open_network
from seaglint.runtime.weights import Weights

NAME = DEFAULT_NAMES[0]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    with torch.device("meta"):
        shapes = timm.create_model(NAME).state_dict()
    generator, file = torch.Generator().manual_seed(0), tmp_path_factory.mktemp("dinov2") / "w.safetensors"
    state = {name: torch.rand(like.shape, generator=generator) - 0.5 for name, like in shapes.items()}
    save_file({name: value / 4 if value.ndim == 2 else value for name, value in state.items()}, file)
    return Weights.from_file(file)


def test_it_gives_torchs_embeddings_and_maps_without_torch(weights, monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    backbone = Backbone(NAME, 75, "layers", weights)
    images = np.random.default_rng(0).normal(size=(2, 1, 75, 75)).astype(np.float32)
    reference = open_network(backbone, "torch-cpu")
    expected, expected_maps = reference.with_maps(images)
    monkeypatch.setitem(sys.modules, "torch", None)
    ours = open_network(backbone, "cpu")
    embeddings, maps = ours.with_maps(images)
    assert np.abs(expected[0] - expected[1]).max() > 0.1
    assert (ours.blocks, list(maps)) == (reference.blocks, list(expected_maps))
    np.testing.assert_allclose(embeddings, expected, atol=2e-4)
    for name in maps:
        np.testing.assert_allclose(maps[name], expected_maps[name], atol=2e-4)
    last = open_network(Backbone(NAME, 75, "last", weights), "cpu")(images)
    np.testing.assert_allclose(last, expected[:, reference.blocks["penultimate"]], atol=2e-4)
