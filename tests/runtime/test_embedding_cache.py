from unittest.mock import Mock

import numpy as np
import pytest

import seaglint
from seaglint.runtime.embedding_cache import FILE, CachedNetwork
from seaglint.runtime.openvino.network import OpenVinoNetwork

IMAGES = np.random.default_rng(0).normal(size=(100, 1, 32, 32)).astype(np.float32)
EMBEDDINGS = IMAGES.reshape(100, -1)


@pytest.fixture
def network():
    return Mock(side_effect=lambda images: images.reshape(len(images), -1), precision="f32")


def test_only_what_this_network_has_not_met_is_computed(network, tmp_path):
    CachedNetwork(network, "a", tmp_path)(IMAGES[::2])
    assert np.array_equal(CachedNetwork(network, "a", tmp_path)(IMAGES), EMBEDDINGS)
    assert np.array_equal(network.call_args.args[0], IMAGES[1::2])
    CachedNetwork(network, "b", tmp_path)(IMAGES)
    assert len(network.call_args.args[0]) == 100


def test_past_the_limit_those_used_longest_ago_go(network, tmp_path):
    cached = CachedNetwork(network, "a", tmp_path, limit_bytes=200_000)
    for start in range(0, 100, 5):
        cached(IMAGES[[0, *range(start, start + 5)]])
    assert (tmp_path / FILE).stat().st_size < 250_000
    cached(IMAGES[[0, 1, 99]])
    assert np.array_equal(network.call_args.args[0], IMAGES[[1]])


@pytest.mark.parametrize("start", [0, 100_000, 200_700])
def test_a_damaged_cache_changes_no_embedding(network, tmp_path, start):
    CachedNetwork(network, "a", tmp_path)(IMAGES)
    with (tmp_path / FILE).open("r+b") as file:
        file.seek(start)
        file.write(bytes(2000))
    for _ in range(2):
        assert np.array_equal(CachedNetwork(network, "a", tmp_path)(IMAGES), EMBEDDINGS)


def test_by_default_training_fills_the_cache_and_predicting_does_not(simulated, tiny, monkeypatch):
    passes, run = [], OpenVinoNetwork.__call__
    seaglint.train(simulated / "test", **tiny, device="cpu")
    monkeypatch.setattr(OpenVinoNetwork, "__call__", lambda self, x: passes.append(len(x)) or run(self, x))
    model = seaglint.train(simulated / "test", **tiny, device="cpu")
    assert not passes
    for _ in range(2):
        model.predict(simulated / "test/unknown", device="cpu")
    assert sum(passes) == 16
