import csv
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import seaglint
from seaglint.simulate.chips import simulate_chip

MARKUP = "<img src=x onerror=alert(1)>"


def table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "label", "group"), *rows])
    return path


@pytest.fixture(scope="module")
def audited(simulated, tiny, tmp_path_factory):
    """Class folders with one fault of each kind planted, and their audit."""
    folder = tmp_path_factory.mktemp("audit")
    data = shutil.copytree(simulated / "train", folder / "data")
    farms = (data / "wind_farms").rename(data / f"={MARKUP}")
    (data / "oil/oil_0001.png").rename(data / "plain_sea/<b>moved.png")
    shutil.copy(farms / "wind_farms_0002.png", data / "oil/twice.png")
    shutil.copy(data / "oil/oil_0003.png", data / "oil/same.png")
    turned = Image.open(data / "oil/oil_0004.png").transpose(Image.Transpose.ROTATE_90)
    turned.save(data / "oil/turned.jpg", quality=90)
    (data / "oil/broken.png").write_bytes(b"not a picture")
    seaglint.audit(data, folder / "out", **tiny)
    with (folder / "out/audit.csv").open(newline="", encoding="utf-8") as file:
        return folder / "out", {row["path"].rpartition("/")[2]: row for row in csv.DictReader(file)}


def test_every_chip_has_a_row_and_the_planted_faults_come_first(audited):
    _, rows = audited
    assert len(rows) == 124
    assert next(iter(rows["same.png"])) == "path"
    assert set(list(rows)[:5]) >= {"broken.png", "<b>moved.png", "twice.png"}
    suspicions = [float(row["suspicion"]) for row in rows.values()]
    assert suspicions == sorted(suspicions, reverse=True)
    assert sum(bool(row["reason"]) for row in rows.values()) <= 9


@pytest.mark.parametrize(
    ("name", "reason", "suggested", "original"),
    [
        ("<b>moved.png", "wrong_label", "oil", ""),
        ("twice.png", "conflicting_labels wrong_label", f"'={MARKUP}", "wind_farms_0002.png"),
        ("wind_farms_0002.png", "conflicting_labels", "", "twice.png"),
        ("same.png", "copy", "", "oil_0003.png"),
        ("oil_0003.png", "", "", ""),
        ("turned.jpg", "near_copy", "", "oil_0004.png"),
        ("broken.png", "unreadable", "", ""),
    ],
)
def test_each_fault_is_named(audited, name, reason, suggested, original):
    row = audited[1][name]
    assert (row["reason"], row["suggested_label"]) == (reason, suggested)
    assert row["copy_of"].rpartition("/")[2] == original


def test_the_page_pictures_each_fault_and_shows_markup_as_text(audited, page):
    page.goto((audited[0] / "report.html").as_uri())
    assert "<b>moved.png" in page.inner_text("#wrong_label")
    assert f"looks like ={MARKUP}" in page.inner_text("#conflicting_labels")
    assert "broken.png" in page.inner_text("#unreadable")
    for section in ("conflicting_labels", "copy", "near_copy"):
        widths = page.eval_on_selector_all(f"#{section} img", "all => all.map(one => one.naturalWidth)")
        assert widths == [192, 192]


def test_a_table_that_train_would_refuse_is_listed_instead(simulated, tiny, tmp_path):
    chips = sorted((simulated / "train").glob("*/*.png"))
    # One group a class: holding such a group out would make every label look wrong.
    rows = [(chip, chip.parent.name, chip.parent.name) for chip in chips[3:]]
    rows += [(chips[3], "plain_sea", ""), ("gone.png", "oil", ""), (chips[0], "", "")]
    rows += [(chips[1], "oill", ""), (chips[2], " OIL", "")]
    result = seaglint.audit(table(tmp_path / "labels.csv", rows), **tiny)
    assert len(result.findings) == len(rows)
    assert [result.counts[reason] for reason in ("conflicting_labels", "unreadable", "no_label")] == [2, 1, 1]
    assert result.counts["wrong_label"] <= 5
    assert {f.example.label for f in result.findings} == {"", "oil", "oill", "plain_sea", "wind_farms"}
    (misspelt,) = (finding for finding in result.findings if finding.example.label == "oill")
    assert (misspelt.reasons, misspelt.suggested_label) == (("wrong_label",), "oil")


def test_overlapping_crops_may_differ_in_label_and_two_chips_are_too_few_to_check(tiny, tmp_path):
    sea = simulate_chip("plain_sea", np.random.default_rng(0), 400)
    pixels = (sea * 80 / np.median(sea)).astype(np.uint8)
    Image.fromarray(pixels[:300, :300]).save(tmp_path / "a.png")
    Image.fromarray(pixels[90:390, 70:370]).save(tmp_path / "b.png")
    table(tmp_path / "labels.csv", [("a.png", "oil", ""), ("b.png", "sea", "")])
    result = seaglint.audit(tmp_path, **tiny)
    assert not result.labels_checked
    assert [(f.example.name, f.reasons) for f in result.findings] == [("b.png", ("overlap",)), ("a.png", ())]


def test_the_command_exits_with_1_for_an_unreadable_file_and_keeps_earlier_output(command, tmp_path):
    listing = table(tmp_path / "labels.csv", [("gone.png", "oil", "")])
    code, out, err = command("audit", listing, "--out", tmp_path / "out")
    assert (code, out.splitlines()) == (1, ["1 chips: 1 unreadable.", str(tmp_path / "out/report.html")])
    assert "gone.png" in err
    assert "--overwrite" in command("audit", listing, "--out", tmp_path / "out")[2]


def test_a_true_second_class_is_no_wrong_label(simulated, tiny, tmp_path):
    paths = sorted(simulated.glob("train/*/*.png"))
    rows = [(path, path.parent.name) for path in paths]
    for number in range(9):
        names = (f"test/{kind}/{kind}_{number:04d}.png" for kind in ("oil", "wind_farms"))
        oil, farm = (np.asarray(Image.open(simulated / name), np.float32) for name in names)
        Image.fromarray(oil * farm / np.median(farm)).save(tmp_path / f"{number}.tif")
        rows.append(
            (tmp_path / f"{number}.tif", [["oil"], ["wind_farms"], ["oil", "wind_farms"]][number % 3])
        )
    rows[0] = (paths[0], "plain_sea")
    found = seaglint.audit(
        pd.DataFrame(rows, columns=["path", "label"]), **tiny | {"copies": 300}
    ).to_pandas()
    mixed = found[found.path.str.endswith(".tif")]
    assert set(mixed.reason) == {"", "second_class"}
    assert set(mixed.suggested_label[mixed.reason != ""]) == {"oil;wind_farms"}
    assert found.set_index("path").reason[str(paths[0])] == "wrong_label"
