"""However a batch is cut, by memory or between processes, the weights are those of whole batches.

Run as a script, this file is one of the two processes.
"""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from torch.nn.modules.module import register_module_forward_hook

from seaglint.errors import SeaglintError, UsageError
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.torch.modules import find_weights
from seaglint.training.finetune import launch
from seaglint.training.finetune import loop as finetune
from seaglint.training.finetune.loop import Classifier, PreparedChips, fine_tune
from seaglint.training.finetune.microbatch import MicroBatches
from seaglint.training.recipe import load_recipe

PLAIN, BATCH_NORM = "vit_with_a_spare_weight", "test_resnet"


@timm.models.register_model
def vit_with_a_spare_weight(**options):
    shape = {key: options[key] for key in ("img_size", "in_chans", "num_classes")}
    network = timm.models.VisionTransformer(embed_dim=32, depth=3, num_heads=2, **shape)
    network.spare = torch.nn.Parameter(torch.zeros(1))
    return network


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")


def pictures(count):
    images = np.random.default_rng(count).normal(size=(count, 48, 48)).astype(np.float16)
    images[::2, 8:24, 8:24] -= 3
    return PreparedChips(images, np.eye(2, dtype=bool)[np.arange(count) % 2])


@cache
def start(name):
    return Backbone(name, 48, "last", find_weights(name, 48, "random", 0))


def tune(name, file, batch_size=7):
    """Two epochs of a batch of 8 and one of 7. Gives the averaged weights."""
    recipe = load_recipe("finetune", epochs=2, batch_size=batch_size, learning_rate=1e-4, ema=0.5)
    tuned = fine_tune(start(name), pictures(15), pictures(7), recipe, 0, "cpu", file, [0.5])[0.5]
    return load_file(tuned.backbone.weights.file())


def gap(name, found, expected):
    """The distance between two results, as a share of how far training moved: weights, then statistics."""
    first = load_file(start(name).weights.file())
    kinds = [[key for key in first if ("running" in key) == kind and "tracked" not in key] for kind in (0, 1)]

    def distance(one, keys):
        return torch.cat([(one[key] - expected[key]).flatten() for key in keys]).norm().item()

    return max(distance(found, keys) / distance(first, keys) for keys in kinds if keys)


@contextmanager
def memory(too_much):
    """Run out of memory at the end of a pass, where `too_much(network, rows)`. Lists the other passes."""
    passes = []

    def check(module, inputs, _):
        if isinstance(module, Classifier):
            if too_much(module, len(inputs[0])):
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 1 GiB.")
            passes.append((module.training, len(inputs[0])))

    with register_module_forward_hook(check):
        yield passes


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLINT_PRECISION", "f32")
        return {name: tune(name, folder / name) for name in (PLAIN, BATCH_NORM)}


def test_batches_are_halved_until_they_fit_and_give_the_weights_of_whole_batches(whole, tmp_path):
    with memory(lambda _, rows: rows > 3) as passes:
        found = tune(PLAIN, tmp_path / "run")
    assert [rows for training, rows in passes if training] == [2, 2, 2, 2, 1, 2, 2, 2] * 2
    assert gap(PLAIN, found, whole[PLAIN]) < 1e-3


def test_memory_that_runs_out_in_a_later_epoch_costs_only_that_epoch(whole, tmp_path):
    with memory(lambda network, rows: len(passes) > 3 and rows > 4) as passes:
        found = tune(PLAIN, tmp_path / "run")
    assert [rows for training, rows in passes if training] == [8, 7, 8, 4, 4, 3, 4]
    assert gap(PLAIN, found, whole[PLAIN]) < 1e-3


def test_batch_norm_never_gets_a_single_row():
    network, sizes = torch.nn.BatchNorm1d(1), []

    def loss(rows):
        sizes.append(rows.stop - rows.start)
        return network(torch.ones(7, 1)[rows]).mean()

    MicroBatches(1, compiled=False).backward(network, 7, loss)
    assert sizes == [2, 2, 3]


def test_activations_are_recomputed_when_even_one_image_is_too_much(whole, tmp_path):
    with memory(lambda network, _: network.training and not network.extractor.trunk.grad_checkpointing):
        assert gap(PLAIN, tune(PLAIN, tmp_path / "run"), whole[PLAIN]) < 1e-3


def test_a_network_that_can_never_fit_is_an_error_with_its_remedy(tmp_path):
    with memory(lambda *_: True), pytest.raises(SeaglintError, match=r"out of memory.*--size"):
        tune(PLAIN, tmp_path / "run")


def test_a_host_that_cannot_compile_goes_on_uncompiled(whole, tmp_path, monkeypatch):
    tries = []

    class Broken(torch.nn.Sequential):
        def forward(self, images):
            tries.append(self[0](images))
            raise RuntimeError("no C compiler")

    monkeypatch.setattr(torch, "compile", Broken)
    monkeypatch.setattr(finetune, "MicroBatches", lambda size, _: MicroBatches(size, compiled=True))
    assert gap(BATCH_NORM, tune(BATCH_NORM, tmp_path / "run"), whole[BATCH_NORM]) == 0
    assert len(tries) == 1


def one_of_two(folder):
    """Each process has a folder of its own, as on two machines."""
    launch.join("cpu")
    main, save = launch.is_main(), finetune.Checkpoint.save

    def save_then_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save_file(tune(BATCH_NORM, folder / "norm"), folder / "norm.weights")
    with memory(lambda _, rows: not main and rows > 2):
        save_file(tune(PLAIN, folder / "plain"), folder / "plain.weights")
        save_file(tune(BATCH_NORM, folder / "short"), folder / "short.weights")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(finetune.Checkpoint, "save", save_then_stop)
        tune(BATCH_NORM, folder / "resumed")
    with memory(lambda *_: False) as passes:
        save_file(tune(BATCH_NORM, folder / "resumed"), folder / "resumed.weights")
    print([rows for training, rows in passes if training])
    with pytest.raises(SeaglintError, match="differ in their chips"):
        launch.refuse_other_jobs("0a" if main else "0b")
    if main:
        with pytest.raises(SeaglintError, match="lost touch"):
            tune(PLAIN, folder / "deserted")


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """Each process's folder and output, after both were started as torchrun starts them."""
    folders = [tmp_path_factory.mktemp("machine") for _ in range(2)]
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = os.environ | {
        "TORCHELASTIC_RUN_ID": "test",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
        "LOCAL_RANK": "0",
        "SEAGLINT_PRECISION": "f32",
        "OMP_NUM_THREADS": "1",
    }
    running = [
        subprocess.Popen(
            [sys.executable, __file__, folder], env=shared | {"RANK": str(rank)}, stdout=subprocess.PIPE
        )
        for rank, folder in enumerate(folders)
    ]
    try:
        printed = [process.communicate(timeout=300)[0].decode().splitlines() for process in running]
    finally:
        for process in running:
            process.kill()
        del store
    assert [process.returncode for process in running] == [0, 0]
    return folders, printed


def test_two_processes_with_uneven_shares_give_the_weights_of_one(two, whole):
    assert gap(PLAIN, load_file(two[0][0] / "plain.weights"), whole[PLAIN]) < 1e-2


@pytest.mark.parametrize("run", ["norm", "plain", "short", "resumed"])
def test_the_processes_stay_identical_even_if_only_one_is_short_of_memory(two, run):
    main, other = (load_file(folder / f"{run}.weights") for folder in two[0])
    # On CPUs batch norm keeps each process's own statistics.
    assert all(torch.equal(main[name], other[name]) for name in main if "running" not in name)


def test_both_resume_from_the_checkpoint_that_only_the_main_process_has(two):
    (main, other), printed = two
    assert (main / "resumed").exists()
    assert {file.suffix for file in other.iterdir()} == {".weights"}
    # Two trial steps, then only the second epoch: half of 8, and their parts of 7.
    assert [lines[-1] for lines in printed] == ["[4, 4, 4, 3]", "[4, 4, 4, 4]"]
    assert (main / "resumed.weights").read_bytes() == (main / "norm.weights").read_bytes()


def test_more_processes_than_a_batch_has_chips_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "processes", lambda: 4)
    with pytest.raises(UsageError, match="4 processes cannot share batches of 3"):
        tune(PLAIN, tmp_path / "run", batch_size=3)


if __name__ == "__main__":
    one_of_two(Path(sys.argv[1]))
