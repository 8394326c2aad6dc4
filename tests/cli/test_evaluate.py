import csv
import json
import shutil
import subprocess
import sys

import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from seaglint.simulate.chips import write_chips


def test_the_command_writes_everything_and_exits_1_past_a_corrupt_file(tiny_model, simulated, tmp_path):
    tiny_model.save(tmp_path / "model")
    data = write_chips(tmp_path / "test", 3, unknown=4, classes=tiny_model.classes, size_px=64, seed=77)
    (data / "unknown" / "cut.png").write_bytes(b"\x89PNG")
    shutil.copy(next((simulated / "train" / "plain_sea").iterdir()), data / "plain_sea" / "leaked.png")
    program = [sys.executable, "-c", "from seaglint.cli.app import main; main()"]
    arguments = ["evaluate", "test", "--model", "model", "--out", "out"]

    done = subprocess.run([*program, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1, done.stderr
    assert "cut.png" in done.stderr
    assert (tmp_path / done.stdout.splitlines()[-1]).is_file()
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert f"{metrics['open_set_accuracy']:.1%}" in done.stdout
    assert [path.endswith("leaked.png") for path in metrics["seen_in_training"]] == [True]
    rows = list(csv.DictReader((tmp_path / "out/predictions.csv").read_text().splitlines()))
    assert len(rows) == 3 * len(tiny_model.classes) + 6
    truth, label, score = ([r[name] for r in rows if r["label"]] for name in ("true_label", "label", "score"))
    assert metrics["open_set_accuracy"] == pytest.approx(accuracy_score(truth, label))
    known = [name != "unknown" for name in truth]
    assert metrics["auroc"] == pytest.approx(roc_auc_score(known, list(map(float, score))), abs=0.01)
