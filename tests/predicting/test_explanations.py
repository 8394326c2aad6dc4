import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import seaglint
from seaglint.chips.prepare import picture
from seaglint.readers.chip import read_chip
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

MARKUP = "<img src=x onerror=alert(1)>"


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_explaining_changes_no_answer_and_gives_every_input_a_row(command, tiny_folder, simulated, tmp_path):
    inputs = [simulated / "test/oil", tmp_path / "gone.png", simulated / "test/unknown"]
    plain = command("predict", *inputs, "--model", tiny_folder)
    code, out, _ = command("predict", *inputs, "--model", tiny_folder, "--explain", tmp_path / "why")
    assert (code, out) == (1, plain[1])
    table, answers = rows(tmp_path / "why/explanations.csv"), list(csv.DictReader(out.splitlines()))
    assert [(row["path"], row["label"]) for row in table] == [(row["path"], row["label"]) for row in answers]
    failed = table.pop(10)
    assert failed["problem"]
    assert not failed["picture"]
    assert {Image.open(tmp_path / "why" / row["picture"]).height for row in table} == {64}
    for row in table:
        assert (simulated / "train" / row["nearest_3"]).parent.name == row["nearest_3_label"]
    assert "Nearest training" not in (tmp_path / "why/report.html").read_text()


def test_earlier_explanations_are_replaced_only_on_request(command, tiny_folder, simulated, tmp_path):
    options = ["--model", tiny_folder, "--explain", tmp_path, "--out", tmp_path / "answers.csv"]
    assert not command("predict", simulated / "test/oil", *options)[0]
    (tmp_path / "heat/mine.jpg").touch()
    chip = simulated / "test/plain_sea/plain_sea_0000.png"
    code, _, err = command("predict", chip, *options[:4])
    assert code == 1
    assert "--overwrite" in err
    assert not command("predict", chip, *options, "--overwrite")[0]
    assert {path.name for path in (tmp_path / "heat").iterdir()} == {"000001-plain_sea_0000.jpg", "mine.jpg"}


def test_arrays_are_explained_and_a_blank_one_is_not(tiny_model, simulated):
    pixels = np.asarray(Image.open(simulated / "train/oil/oil_0003.png"))
    blank, oil = seaglint.explain(tiny_model, [np.ones((96, 96)), pixels])
    assert blank.prediction.problem
    assert blank.explanation is None
    assert oil.explanation.nearest[0].name == "oil/oil_0003.png"


def test_a_nearest_chip_is_pictured_only_from_a_file_with_its_pixels(tiny_model, simulated, tmp_path, caplog):
    chip, moved = (
        simulated / "train/oil/oil_0003.png",
        shutil.copytree(simulated / "train/oil", tmp_path / "moved"),
    )
    found = seaglint.explain(tiny_model, chip, training_chips=moved)
    assert np.array_equal(found[0].explanation.nearest[0].picture, picture(read_chip(chip), 128))
    assert found.to_pandas()["nearest_1"].tolist() == ["oil/oil_0003.png"]
    shutil.copy(moved / "oil_0004.png", moved / chip.name)
    (changed,) = seaglint.explain(tiny_model, chip, training_chips=moved)
    assert changed.explanation.nearest[0].picture is None and "lacks oil/oil_0003.png" in caplog.text
    with pytest.raises(seaglint.UsageError, match="no such folder"):
        seaglint.explain(tiny_model, chip, training_chips=tmp_path / "gone")


def test_explaining_with_a_compiled_model_imports_no_torch(tiny_folder, tiny_model, simulated):
    tiny_model.networks("cpu")
    script = (
        "import seaglint, sys; (one,) = seaglint.explain(*sys.argv[1:], device='cpu');"
        "print(one.explanation.heat.shape, 'torch' in sys.modules)"
    )
    arguments = [sys.executable, "-c", script, tiny_folder, simulated / "test/oil/oil_0000.png"]
    assert subprocess.check_output(arguments, text=True).strip() == "(64, 64) False"


def test_the_page_shows_markup_in_names_as_text(page, simulated, tiny, tmp_path):
    shutil.copytree(simulated / "train/oil", tmp_path / "data" / MARKUP)
    shutil.copytree(simulated / "train/plain_sea", tmp_path / "data/sea")
    chip = (tmp_path / "data" / MARKUP / "oil_0000.png").rename(tmp_path / "data" / MARKUP / "<b>a.png")
    model = seaglint.train(tmp_path / "data", device="torch-cpu", **tiny | {"copies": 0})
    seaglint.explain(
        model,
        chip,
        tmp_path / "why",
        device="torch-cpu",
        false_unknown_rate=0,
        training_chips=tmp_path / "data",
    )
    page.goto((tmp_path / "why/report.html").as_uri())
    assert page.inner_text("h2") == f"{MARKUP} 1"
    assert page.inner_text(".nearest small") == f"{MARKUP}/<b>a.png"
    assert page.eval_on_selector_all("img", "all => all.map(one => one.naturalHeight)") == [64, 128, 128, 128]


def test_an_evaluation_names_the_training_chip_behind_a_mistake(page, tiny_model, simulated, tmp_path):
    (tmp_path / "test.csv").write_text(f"path,label\n{simulated / 'train/oil/oil_0005.png'},plain_sea\n")
    seaglint.evaluate(tiny_model, tmp_path / "test.csv", tmp_path / "out", training_chips=simulated / "train")
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.inner_text(".mistakes .nearest small") == "oil/oil_0005.png"


def test_a_scan_explains_its_findings(page, tiny_model, simulated, tmp_path):
    write_scene(tmp_path / "pass.zip", ["oil"], swath=Swath(lines=900, pixels=900))
    seaglint.scan(
        tiny_model,
        tmp_path / "pass.zip",
        tmp_path / "maps",
        land="none",
        false_unknown_rate=0.3,
        training_chips=simulated / "train",
    )
    page.goto((tmp_path / "maps/pass/report.html").as_uri())
    assert page.get_attribute("#reasons .why > img", "alt") == page.get_attribute("#findings a", "data-id")
    assert page.locator("#reasons .why").first.locator(".nearest img").count() == 3
