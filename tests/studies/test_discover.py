import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import seaglint
from seaglint.labels.labelled import read_labelled
from seaglint.openset.arrays import unit
from seaglint.simulate.chips import write_chips
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene
from seaglint.studies.discover.clustering import class_likeness, cluster

MARKUP = "<img src=x onerror=alert(1)>"
NEW = "radio_interference"


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def name_rows(table, name_of):
    named = [row | {"label": name_of(row)} for row in rows(table)]
    with table.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, named[0], delimiter=";")
        writer.writeheader()
        writer.writerows(named)


@pytest.fixture(scope="module")
def chips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    return write_chips(folder, 12, classes=(NEW, "oil", "wind_farms"), size_px=96, seed=5)


def test_a_new_kind_is_clustered_named_and_learned(command, tiny_folder, chips, tmp_path, monkeypatch):
    monkeypatch.chdir(chips.parent)
    options = ["--model", tiny_folder, "--false-unknown-rate", 0.05]
    code, out, _ = command("discover", chips.name, "gone.png", *options, "--out", tmp_path / "found")
    assert code == 1
    assert "of 36 chips are unknown" in out
    table = rows(tmp_path / "found/clusters.csv")
    assert list(table[0])[:5] == ["path", "cluster", "label", "group", "correction"]
    answers = csv.DictReader(command("predict", chips, *options)[1].splitlines())
    assert {row["path"] for row in table} == {row["path"] for row in answers if row["label"] == "unknown"}
    first = [Path(row["path"]).parent.name for row in table if row["cluster"] == "1"]
    # To a random network, a farm that it falsely calls unknown looks much like interference.
    assert first.count(NEW) >= max(8, len(first) - 1)

    monkeypatch.chdir(tmp_path)
    name_rows(tmp_path / "found/clusters.csv", lambda row: "new" if row["cluster"] == "1" else "")
    model = seaglint.train("found/clusters.csv", from_model=tiny_folder)
    assert model.training_index.labels.count("new") == model.training_index.corrections.sum() == len(first)
    fresh = write_chips(tmp_path / "fresh", 10, classes=[NEW], size_px=96, seed=6)
    assert [answer.best_class for answer in model.predict(fresh)].count("new") >= 8


def test_no_unknown_or_a_single_one_still_gives_a_table_and_a_page(tiny_model, chips, tmp_path, page):
    assert not seaglint.discover(tiny_model, chips, tmp_path / "none", false_unknown_rate=0).unknown
    assert (tmp_path / "none/clusters.csv").read_text().startswith("path,cluster,label,group")
    page.goto((tmp_path / "none/report.html").as_uri())
    assert "nothing to name" in page.inner_text("main")
    chip = chips / NEW / f"{NEW}_0000.png"
    seaglint.discover(tiny_model, [chip, chip], tmp_path / "one", false_unknown_rate=0.5)
    assert [(row["path"], row["cluster"]) for row in rows(tmp_path / "one/clusters.csv")] == [
        (str(chip), "0")
    ]


def test_a_table_keeps_its_groups_and_tile_size_but_not_its_labels(tiny_model, chips, tmp_path):
    first, second = sorted((chips / NEW).iterdir())[:2]
    shutil.copy(second, tmp_path / "copy.png")
    lines = ["Path;Label;Group;Tile km", f"{first};oil;a;12", f"{second};oil;;12", "copy.png;oil;;12"]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    seaglint.discover(tiny_model, tmp_path / "in.csv", tmp_path / "out", false_unknown_rate=0.5)
    table = {Path(row["path"]).name: row for row in rows(tmp_path / "out/clusters.csv")}
    assert {(row["label"], row["tile_km"]) for row in table.values()} == {("", "12")}
    assert table[first.name]["group"] == "a" != table[second.name]["group"] == table["copy.png"]["group"]


def test_names_typed_into_the_table_outlive_an_overwrite(tiny_model, chips, tmp_path):
    seaglint.discover(tiny_model, chips, tmp_path, false_unknown_rate=0.1)
    name_rows(tmp_path / "clusters.csv", lambda row: "ice")
    typed = (tmp_path / "clusters.csv").read_bytes()
    with pytest.raises(seaglint.SeaglintError, match="--overwrite"):
        seaglint.discover(tiny_model, chips, tmp_path)
    seaglint.discover(tiny_model, chips, tmp_path, overwrite=True)
    assert (tmp_path / "clusters.named-1.csv").read_bytes() == typed


def test_the_unknown_tiles_of_a_scan_become_chips_that_train_takes(tiny_model, tmp_path):
    write_scene(tmp_path / "pass.zip", ["radio_interference"], swath=Swath(lines=900, pixels=900))
    seaglint.scan(tiny_model, tmp_path / "pass.zip", tmp_path / "maps", land="none", false_unknown_rate=0.3)
    tiles = [
        one["properties"]
        for one in json.loads((tmp_path / "maps/pass/tiles.geojson").read_text())["features"]
    ]
    unknown = {f"chips/{tile['tile_id']}.tif" for tile in tiles if tile["label"] == "unknown"}
    assert unknown
    seaglint.discover(tiny_model, tmp_path / "maps", tmp_path / "found")
    table = (tmp_path / "found").rename(tmp_path / "moved") / "clusters.csv"
    assert {row["path"] for row in rows(table)} == unknown
    assert {(row["tile_km"], row["scene"]) for row in rows(table)} == {("12", "pass")}
    name_rows(table, lambda row: "stripes")
    assert "stripes" in seaglint.train(table, from_model=tiny_model).classes

    with pytest.raises(seaglint.UsageError, match="holds a scan"):
        seaglint.discover(tiny_model, tmp_path / "maps", tmp_path / "maps/pass", overwrite=True)
    (tmp_path / "pass.zip").unlink()
    (problem,) = seaglint.discover(tiny_model, tmp_path / "maps/pass", tmp_path / "again").problems
    assert "no longer at" in problem


def test_a_folder_of_named_clusters_is_read_by_its_table_not_as_a_class_called_chips(chips, tmp_path):
    shutil.copytree(chips / NEW, tmp_path / "chips")
    (tmp_path / "clusters.csv").write_text(
        f"path,cluster,label\nchips/{NEW}_0000.png,1,new\nchips/{NEW}_0001.png,2,"
    )
    assert [example.label for example in read_labelled(tmp_path)] == ["new"]


def test_a_dataframe_goes_in_and_the_named_result_is_training_data(tiny_model, chips):
    frame = pd.DataFrame({"path": sorted((chips / NEW).iterdir())[:4], "lon": 3.0, "lat": 56.0})
    found = seaglint.discover(tiny_model, frame, false_unknown_rate=0.5).to_geopandas()
    assert [point.coords[0] for point in found.geometry] == [(3, 56)] * 4
    assert {one.path for one in read_labelled(found.assign(label="new"))} == set(frame.path)


def test_uniform_known_classes_do_not_keep_fairly_alike_chips_apart():
    rng = np.random.default_rng(0)

    def kind(cosine):
        return unit(cosine**0.5 * rng.normal(size=500) + (1 - cosine) ** 0.5 * rng.normal(size=(6, 500)))

    anchors = SimpleNamespace(rows=np.arange(6), directions=kind(0.9))
    model = SimpleNamespace(
        classes=["oil"],
        members=[SimpleNamespace(head=SimpleNamespace(anchors=anchors))],
        training_index=SimpleNamespace(row_labels=["oil"] * 6, row_views=np.zeros(6)),
    )
    numbers = cluster(np.vstack([kind(0.6), kind(0.6)]), class_likeness(model))
    assert numbers.tolist() in ([1] * 6 + [2] * 6, [2] * 6 + [1] * 6)
