import subprocess
import sys

from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene


def seaglint(*arguments):
    command = [sys.executable, "-c", "from seaglint.cli.app import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_scan_prints_each_outcome_and_exits_with_1_if_a_scene_failed(tiny_model, tmp_path):
    tiny_model.save(tmp_path / "model")
    write_scene(tmp_path / "pass.zip", ["oil"], swath=Swath(lines=900, pixels=900))
    options = ["--model", tmp_path / "model", "--out", tmp_path / "maps", "--land", "none"]
    run = seaglint("scan", tmp_path / "gone.zip", tmp_path / "pass.zip", *options, "--bbox", "-31,44,-29,46")
    assert run.returncode == 1, run.stderr
    assert "gone.zip: no such file" in run.stderr
    failed, done, report = run.stdout.splitlines()
    assert (failed, report) == ("gone: failed", str(tmp_path / "maps/pass/report.html"))
    assert done.endswith("of sea judged")
    assert seaglint("scan", tmp_path / "pass.zip", *options, "--bbox", "north").returncode == 2
