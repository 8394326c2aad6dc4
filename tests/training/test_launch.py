import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import seaglint
from seaglint.errors import UsageError

# torchrun itself. Left alone it would listen on every interface, so it finds its store already on loopback.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run

listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore("127.0.0.1", port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach())
place = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
run.main([*place, "--nproc-per-node=2", "-m", "seaglint", *sys.argv[1:]])
"""
SETTINGS = {"recipe": "finetune", "backbone": "test_vit", "weights": "random", "size": 48, "views": 1}
SETTINGS |= {"epochs": 1, "batch_size": 29, "learning_rate": 1e-4, "device": "torch-cpu"}
RANKS = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}


@pytest.fixture
def launched(monkeypatch):
    """Make this process look like one of two. Any attempt to meet the other fails the test."""
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda *_, **__: pytest.fail("joined"))

    def by(rank, **names):
        for name, value in (RANKS | {"RANK": str(rank), "LOCAL_RANK": str(rank)} | names).items():
            monkeypatch.setenv(name, value)

    return by


def test_torchrun_trains_the_model_of_one_process_and_speaks_once(simulated, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path / "cache"))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
    arguments = ["train", simulated / "train", "--out", tmp_path / "two", "--members=2", *flags]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", TORCHRUN, *arguments]
    done = subprocess.run(command, env=loopback, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    said = [done.stderr.count(text) for text in ("in 2 processes", "Epoch 1 of 1", "Member 2 of 2", "Saved")]
    assert said == [1, 2, 1, 1]
    assert done.stdout.count("wind_farms") == 1
    assert not list((tmp_path / "cache").rglob("checkpoints/*"))

    one = seaglint.train(simulated / "train", members=2, **SETTINGS)
    two = seaglint.load(tmp_path / "two")
    for members in zip(one.members, two.members, strict=True):
        expected, found = (load_file(member.backbone.weights.file()) for member in members)
        # A weight moves by about the learning rate in a step.
        gaps = torch.cat([(found[name] - expected[name]).flatten().abs() for name in expected])
        assert gaps.mean() < SETTINGS["learning_rate"] / 100


def test_a_task_of_a_slurm_or_mpi_job_trains_alone(launched, simulated):
    launched(1, SLURM_NTASKS="2", SLURM_PROCID="1", PMI_SIZE="2", OMPI_COMM_WORLD_SIZE="2")
    assert len(seaglint.train(simulated / "train", **SETTINGS).classes) == 3


def test_work_that_cannot_be_shared_is_left_to_the_main_process(launched, simulated, tmp_path, caplog):
    frozen = SETTINGS | {"epochs": 0}
    launched(1, TORCHELASTIC_RUN_ID="test")
    assert seaglint.train(simulated / "train", tmp_path / "out", **frozen) is None
    assert seaglint.ablate(simulated / "train", simulated / "test", tmp_path / "out") is None
    assert not (tmp_path / "out").exists()
    launched(0, TORCHELASTIC_RUN_ID="test")
    seaglint.train(simulated / "train", tmp_path / "out", **frozen)
    assert os.environ["WORLD_SIZE"] == "2"
    assert (tmp_path / "out/model.json").exists()
    assert "takes one process" in caplog.text


@pytest.mark.parametrize(("device", "remedy"), [("cuda:1", "CUDA_VISIBLE_DEVICES"), ("cuda", "one for each")])
def test_processes_that_would_share_a_gpu_are_refused(launched, simulated, monkeypatch, device, remedy):
    launched(0, TORCHELASTIC_RUN_ID="test")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(UsageError, match=remedy):
        seaglint.train(simulated / "train", **SETTINGS | {"device": device})
