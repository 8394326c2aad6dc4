import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from seaglint.errors import UsageError
from seaglint.runtime import devices
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import open_network
from seaglint.runtime.openvino import graphs
from seaglint.runtime.openvino import network as on_openvino
from seaglint.runtime.pipeline import ahead
from seaglint.runtime.torch import network as on_torch
from seaglint.runtime.torch.modules import find_weights

IMAGES = np.random.default_rng(0).normal(size=(40, 1, 32, 32)).astype(np.float32)


@pytest.fixture(scope="module")
def backbone():
    return Backbone("test_resnet", 32, "last", find_weights("test_resnet", 32, "random", 0))


def test_a_network_is_compiled_once_and_again_only_if_its_cache_is_damaged(backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path))
    monkeypatch.setattr(graphs, "_convert", convert := Mock(wraps=graphs._convert))
    embeddings = open_network(backbone, "cpu")(IMAGES)
    assert np.array_equal(open_network(backbone, "cpu")(IMAGES[7:8]), embeddings[7:8])
    assert convert.call_count == 1
    (blob,) = tmp_path.rglob("*.bin")
    whole = blob.read_bytes()
    third = len(whole) // 3
    blob.write_bytes(whole[:third] + bytes(third) + whole[2 * third :])
    assert np.array_equal(open_network(backbone, "cpu")(IMAGES), embeddings)
    open_network(backbone, "cpu")
    assert convert.call_count == 2


def test_features_do_not_depend_on_the_number_of_cores(backbone):
    one, three = (on_openvino.OpenVinoNetwork(graphs.graph_of(backbone), cores=n) for n in (1, 3))
    assert three(IMAGES) == pytest.approx(one(IMAGES), rel=1e-3, abs=1e-5)


def test_a_cache_that_cannot_be_written_costs_only_time(backbone, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path / "file"))
    assert np.isfinite(open_network(backbone, "cpu")(IMAGES)).all()
    assert "SEAGLINT_CACHE" in caplog.text


def test_mixed_precision_stays_near_full_precision_which_can_be_asked_for(backbone, monkeypatch):
    monkeypatch.setattr(on_torch, "half_precision", lambda device: torch.bfloat16)
    monkeypatch.setenv("SEAGLINT_PRECISION", "auto")
    half = open_network(backbone, "torch-cpu")
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    full = open_network(backbone, "torch-cpu")
    assert (half.precision, full.precision, half(IMAGES).dtype) == ("bf16", "f32", np.float32)
    assert 0 < np.linalg.norm(half(IMAGES) - full(IMAGES)) < 0.02 * np.linalg.norm(full(IMAGES))


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta", ""])
def test_an_absent_device_is_an_error_not_a_silent_cpu(backbone, device):
    with pytest.raises(UsageError, match="--device"):
        open_network(backbone, device)


@pytest.fixture
def gpu_driver(monkeypatch):
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    devices.has_gpu.cache_clear()
    yield
    devices.has_gpu.cache_clear()


def test_auto_leaves_a_gpu_that_torch_was_not_built_for_and_says_so_once(gpu_driver, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", Mock(side_effect=RuntimeError("no kernel image is available\nmore")))
    assert (devices.runs_on("auto"), on_torch.torch_device("auto").type) == ("openvino", "cpu")
    assert caplog.messages == ["Using the CPU: this torch cannot use the GPU (no kernel image is available)."]


def test_a_gpu_machine_without_torch_uses_the_cpu_and_says_so_once(gpu_driver, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert [devices.runs_on("auto") for _ in range(2)] == ["openvino"] * 2
    (message,) = caplog.messages
    assert "seaglint[torch]" in message


def test_full_precision_turns_tf32_off_while_the_network_runs(backbone):
    network, seen = on_torch.TorchNetwork(backbone, torch.device("cpu"), full_precision=True), []
    network._module.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.allow_tf32))
    network(IMAGES[:1])
    assert (seen, torch.backends.cudnn.allow_tf32) == ([False], True)


def test_work_ahead_keeps_the_order_and_reads_only_a_little_of_its_input():
    items = iter(range(1000))
    results = ahead(lambda item: -item, items, 4)
    assert [next(results) for _ in range(10)] == [-item for item in range(10)]
    assert next(items) == 14
