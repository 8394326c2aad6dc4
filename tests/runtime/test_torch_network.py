import logging
import math
import weakref
from functools import partial
from itertools import count
from unittest.mock import Mock

import numpy as np
import pytest
import timm
import torch

from seaglint.errors import SeaglintError
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.torch import network as on_torch
from seaglint.runtime.torch.modules import find_weights
from seaglint.runtime.torch.network import TorchNetwork, first_batch_size

CPU, GPU = torch.device("cpu"), torch.device("cuda")
IMAGES = np.random.default_rng(0).normal(size=(45, 1, 64, 64)).astype(np.float32)
DOUBLED = 2 * IMAGES[:, 0, 0]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Doubling(torch.nn.Module):
    def forward(self, images):
        return 2 * images[:, 0, 0]

    def parts(self, images):
        return {"penultimate": self(images)}, {"penultimate": images}


class Cramped(Doubling):
    """Has room for so many images, and for none while an earlier attempt's memory is still held."""

    def __init__(self, room):
        super().__init__()
        self.room, self.tried, self.held = room, [], lambda: None

    def forward(self, images):
        self.tried.append(len(images))
        inputs, working = self.held() is not None, images + 1
        self.held = weakref.ref(working)
        if inputs or len(images) > self.room:
            raise torch.OutOfMemoryError
        return super().forward(images)


def backbone(name="test_resnet"):
    return Backbone(name, 64, "layers", find_weights(name, 64, "random", 0))


@pytest.fixture
def running(monkeypatch):
    def network(module):
        monkeypatch.setattr(on_torch, "build", lambda _: module)
        return TorchNetwork(backbone(), CPU, True)

    return network


@pytest.fixture
def compile_with(monkeypatch):
    yield lambda backend: monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    torch.compiler.reset()


@pytest.mark.parametrize(
    ("free_gib", "size_px", "expected"), [(78, 256, 256), (22, 256, 128), (3, 224, 16), (1, 2048, 1)]
)
def test_a_gpus_first_batch_follows_its_free_memory(monkeypatch, free_gib, size_px, expected):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gib * 2**30, 80 * 2**30))
    assert first_batch_size(GPU, size_px) == expected


def test_a_batch_that_does_not_fit_is_halved_until_it_does_and_stays_so(running):
    network = running(module := Cramped(room=5))
    assert np.array_equal(network(IMAGES), DOUBLED)
    assert np.array_equal(network(IMAGES[:6]), DOUBLED[:6])
    assert module.tried == [16, 8, *[4] * 11, 1, 4, 2]


def test_maps_come_in_batches_that_fit_too(running):
    embeddings, maps = running(Cramped(room=3)).with_maps(IMAGES)
    assert np.array_equal(embeddings, DOUBLED)
    assert np.array_equal(maps["penultimate"], IMAGES)


def test_no_room_for_one_image_or_for_the_weights_is_a_clear_error(running):
    with pytest.raises(SeaglintError, match=r"test_resnet: cpu has too little .* one image.* --device"):
        running(Cramped(room=0))(IMAGES)
    with pytest.raises(SeaglintError, match="too little free memory for its weights"):
        running(Mock(to=Mock(side_effect=torch.OutOfMemoryError)))


def test_only_a_long_job_is_compiled_and_for_one_shape_only(running, compile_with, monkeypatch):
    shapes, runs = [], []

    def backend(graph, inputs):
        shapes.append(tuple(inputs[0].shape))
        return lambda images: (runs.append(len(images)), graph(images))[1]

    compile_with(backend)
    network = running(Doubling())
    assert network.compile_after_s == math.inf, "a CPU never compiles"
    network.compile_after_s = 120
    monkeypatch.setattr(on_torch, "time", Mock(monotonic=partial(next, count(0, 50))))
    for _ in range(3):
        network(IMAGES)
    assert not shapes
    for size in (45, 16, 12, 19, 1):
        assert np.array_equal(network(IMAGES[:size]), DOUBLED[:size])
    assert shapes == [(16, 1, 64, 64)]
    assert runs == [16] * (3 + 1 + 1 + 1)


def test_a_host_that_cannot_compile_goes_on_uncompiled_and_tries_once(running, compile_with, caplog):
    tries = []

    def backend(graph, inputs):
        tries.append(graph)
        raise RuntimeError("Failed to find C compiler")

    compile_with(backend)
    network = running(Doubling())
    network.compile_after_s = 0
    with caplog.at_level(logging.INFO, "seaglint"):
        assert np.array_equal(network(IMAGES), DOUBLED)
    assert len(tries) == 1
    assert "without compiling" in caplog.text


@pytest.mark.parametrize(("granted", "own", "expected"), [(2, 64, 2), (8, 3, 3)])
def test_torch_uses_no_more_threads_than_were_granted_or_asked_for(monkeypatch, granted, own, expected):
    monkeypatch.setattr(on_torch, "usable_cores", lambda: granted)
    monkeypatch.setattr(torch, "get_num_threads", lambda: own)
    monkeypatch.setattr(torch, "set_num_threads", threads := Mock())
    TorchNetwork(backbone(), CPU, True)
    threads.assert_called_once_with(expected)


@pytest.mark.parametrize("device", [CPU, pytest.param(GPU, marks=needs_gpu)], ids=str)
@pytest.mark.parametrize("name", ["test_vit", "test_convnext", "swinv2_tiny_window8_256"])
def test_sixteen_bits_with_channels_last_stay_near_full_precision(name, device, monkeypatch):
    if name.startswith("swin"):
        narrow = {"embed_dim": 16, "depths": (2, 1, 1, 1), "num_heads": (1, 1, 2, 2)}
        monkeypatch.setattr(timm, "create_model", partial(timm.create_model, **narrow))
    if device == CPU:
        monkeypatch.setattr(on_torch, "half_precision", lambda _: torch.bfloat16)
    half, full = (TorchNetwork(backbone(name), d, f)(IMAGES[:3]) for d, f in ((device, False), (CPU, True)))
    assert 0 < np.linalg.norm(half - full) < 0.03 * np.linalg.norm(full)


@needs_gpu
def test_on_a_gpu_the_compiled_network_gives_the_features_of_the_uncompiled():
    network = TorchNetwork(backbone("test_vit"), GPU, False)
    network.batch_size, plain = 16, network(IMAGES)
    network.compile_after_s = 0
    compiled = network(IMAGES)
    if network.compile_after_s == math.inf:
        pytest.skip("this host cannot compile")
    assert np.linalg.norm(compiled - plain) < 0.03 * np.linalg.norm(plain)


@needs_gpu
def test_on_a_gpu_a_batch_that_really_exhausts_the_memory_is_halved(monkeypatch):
    class Greedy(Doubling):
        def forward(self, images):
            torch.empty(len(images) * sixth, dtype=torch.uint8, device=GPU)
            return super().forward(images)

    sixth = torch.cuda.mem_get_info()[0] // 6
    monkeypatch.setattr(on_torch, "build", lambda _: Greedy())
    network = TorchNetwork(backbone(), GPU, True)
    assert np.array_equal(network(IMAGES), DOUBLED)
    assert network.batch_size == 4
    torch.cuda.empty_cache()
