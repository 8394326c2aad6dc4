import csv
import io
import shutil
import subprocess
import sys

import pytest
from PIL import Image

COLUMNS = "path label best_class confidence score typicality units problem "
COLUMNS += "p_oil p_plain_sea p_wind_farms lon lat labels"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.fixture
def predict(command, tiny_folder):
    return lambda *arguments: command("predict", *arguments, "--model", tiny_folder)


@pytest.fixture
def chip(simulated):
    return min((simulated / "test" / "oil").iterdir())


def test_standard_output_is_only_the_table_with_a_row_for_each_chip(predict, simulated, tiny_model):
    code, out, _ = predict(simulated / "test")
    rows, expected = rows_of(out), tiny_model.predict(simulated / "test")
    assert (code, len(rows), " ".join(rows[0])) == (0, 38, COLUMNS)
    assert [(row["path"], row["label"]) for row in rows] == [(p.path, p.label) for p in expected]


def test_a_corrupt_file_gets_its_row_and_exit_1_and_the_rest_are_answered(predict, chip, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    code, _, err = predict(tmp_path / "bad.png", chip, "--out", tmp_path / "out.csv")
    bad, good = rows_of((tmp_path / "out.csv").read_text())
    assert (code, bad["label"], bad["score"], good["problem"]) == (1, "", "", "")
    assert bad["problem"] in err
    assert good["label"]


def test_a_tables_other_columns_are_kept_without_hiding_ours(predict, chip, tmp_path):
    shutil.copy(chip, tmp_path / "море.PNG")
    (tmp_path / "in.csv").write_text("path;label;Wind\nморе.PNG;mine;7,5\n", "utf-8")
    code, out, _ = predict(chip, tmp_path / "in.csv")
    plain, listed = rows_of(out)
    assert (code, listed["path"], listed["input_label"], listed["Wind"]) == (0, "море.PNG", "mine", "7,5")
    assert (plain["label"], plain["input_label"], plain["Wind"]) == (listed["label"], "", "")


def test_an_earlier_table_is_replaced_only_on_request(predict, chip, tmp_path):
    (out := tmp_path / "out.csv").write_text("mine")
    code, _, err = predict(chip, "--out", out)
    assert (code, out.read_text(), "--overwrite" in err) == (1, "mine", True)
    assert predict(chip, "--out", out, "--overwrite")[:2] == (0, "")
    assert len(rows_of(out.read_text())) == 1


@pytest.mark.parametrize(
    "wrong",
    ["--views 3", "--false-unknown-rate 5", "--units kelvin", "--device abacus", "--out .", "--colour"],
)
def test_wrong_usage_exits_2_and_prints_no_table(predict, chip, wrong):
    code, out, err = predict(chip, *wrong.split())
    assert (code, out) == (2, "")
    assert err


def test_a_folder_that_is_no_model_gets_one_line(command, chip, tmp_path):
    code, out, err = command("predict", chip, "--model", tmp_path)
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert "model.json" in err


def test_far_more_unknowns_than_promised_are_pointed_out(predict, simulated, tmp_path):
    Image.frombytes("L", (64, 64), bytes([30] * 4 + [250] * 4) * 512).save(tmp_path / "stripes.png")
    assert "promise does not hold" in predict(*[tmp_path / "stripes.png"] * 8)[2]
    assert "promise does not hold" not in predict(simulated / "train")[2]


def test_once_compiled_cpu_prediction_imports_no_heavy_library(predict, chip, tiny_folder):
    warm = predict(chip, "--device", "cpu")[1]
    command = ["-m", "seaglint", "predict", chip, "--model", tiny_folder, "--device", "cpu"]
    run = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert rows_of(run.stdout) == rows_of(warm)
    assert "openvino" in imported
    assert not imported & {"torch", "timm", "xarray", "scipy.stats", "scipy.optimize"}


def test_rows_are_utf_8_whatever_the_terminals_encoding(
    command, simulated, tiny_folder, tmp_path, monkeypatch
):
    (chip := tmp_path / "海面.png").write_bytes((simulated / "test/oil/oil_0000.png").read_bytes())
    with (tmp_path / "rows.csv").open("w", encoding="cp1252") as redirected:
        monkeypatch.setattr("sys.stdout", redirected)
        assert not command("predict", chip, "--model", tiny_folder)[0]
    assert "海面.png" in (tmp_path / "rows.csv").read_text("utf-8")
