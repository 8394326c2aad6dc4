"""What an install with no torch, or no land mask, says."""

import subprocess
import sys

import pytest

import seaglint


@pytest.mark.parametrize(
    "arguments",
    [
        "train {chips} --out {new} --recipe finetune",
        "train {chips} --out {new} --backbone resnet18",
        "predict {chips} --model {model}",
        "predict {chips} --model {model} --device cuda",
        "ablate {chips} {chips} --out {new}",
        "export {model} --out {new}.onnx",
    ],
)
def test_without_torch_one_line_gives_the_command(
    command, simulated, tiny_folder, tmp_path, monkeypatch, arguments
):
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert seaglint.load(tiny_folder).classes
    paths = {"chips": simulated / "test", "model": tiny_folder, "new": tmp_path / "new"}
    code, out, err = command(*(word.format(**paths) for word in arguments.split()))
    assert (code, out, err.count("seaglint[torch]")) == (1, "", 1)
    assert err.endswith('Run: pip install "seaglint[torch]"\n')


def test_without_the_land_mask_a_scan_is_refused_with_the_ways_round_it(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "roaring_landmask", None)
    (tmp_path / "sea.tif").touch()
    code, _, err = command("scan", tmp_path / "sea.tif", "--out", tmp_path / "maps")
    assert (code, err.count("\n")) == (1, 1) and "--land none" in err and not (tmp_path / "maps").exists()


def test_every_public_call_imports_without_torch():
    program = "import sys; sys.modules.update(torch=None, timm=None, accelerate=None); from seaglint import *"
    subprocess.run([sys.executable, "-c", program], check=True)
