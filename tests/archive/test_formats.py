"""Scans stored by earlier releases, which must still count as finished and give their tiles as chips."""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio

import seaglint
from seaglint.archive.archive import Archive
from seaglint.findings.record import FORMAT_VERSION
from seaglint.findings.scene_id import SceneId
from seaglint.monitoring.outbox import Outbox
from seaglint.readers.chip import read_chip

STORED = Path(__file__).parents[1] / "scanning/stored"
MODEL = Path(__file__).parents[1] / "model/stored/format-1/model"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    folder = shutil.copytree(STORED / f"format-{request.param}", tmp_path / "moved")
    # A moved scene is known by its size and its time of change, which git does not keep.
    os.utime(folder / "simulated.tif", (0, 1_700_000_000))
    return folder


def rows(table):
    return list(csv.DictReader(table.read_text().splitlines()))


def layers(folder):
    """Each file's features, with their outlines."""
    return {
        path.relative_to(folder): [one["properties"] | {"outline": one["geometry"]} for one in features]
        for path in folder.rglob("*.geojson")
        for features in [json.loads(path.read_text())["features"]]
    }


def assert_nothing_lost(then, now):
    for name, features in then.items():
        assert len(now[name]) == len(features), name
        for old, new in zip(features, now[name], strict=True):
            kept = {
                key: cell
                for key, cell in old.items()
                if cell not in ("", None) and key not in ("dismissed", "assessed")
            }
            assert {key: new[key] for key in kept} == kept, name


def test_a_stored_scan_counts_as_finished_and_keeps_all_that_it_had(stored):
    maps = stored / "maps"
    before, (then,) = layers(maps), rows(maps / "scenes.csv")
    with rasterio.open(maps / "simulated/classes.tif") as raster:
        classes = raster.read(), raster.transform, raster.tags()
    (result,) = seaglint.scan(MODEL, stored / "simulated.tif", maps, tile_km=12, land="none")
    assert (result.problem, result.skipped, len(result.tiles)) == ("", True, int(then["tiles"]))
    assert_nothing_lost(before, layers(maps))
    with rasterio.open(maps / "simulated/classes.tif") as raster:
        assert (raster.read() == classes[0]).all() and (raster.transform, raster.tags()) == classes[1:]
    with rasterio.open(maps / "simulated/pixels.tif") as pixels:
        assert pixels.bounds == pytest.approx(raster.bounds) and pixels.read().std() > 3
    (now,) = rows(maps / "scenes.csv")
    assert now.items() >= then.items() and not list(maps.rglob("*-1.*"))


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_the_user_is_told_of_a_scan_that_an_earlier_release_got_wrong(stored, caplog):
    (result,) = seaglint.scan(MODEL, stored / "simulated.tif", stored / "maps", tile_km=12, land="none")
    for text in caplog.text, result.text(), rows(stored / "maps/scenes.csv")[0]["outdated"]:
        assert "misread" in text and "Scan it again, with --overwrite" in text


def test_verdicts_of_format_2_go_to_the_date_on_which_they_were_given(tmp_path):
    maps = shutil.copytree(STORED / "format-2-two-dates", tmp_path / "maps")
    first, second = sorted(path.parent for path in maps.glob("*/scan.json"))
    before = layers(first)
    # That release showed them on the other date too.
    assert {one["review"] for one in layers(second)[Path("slicks.geojson")]} > {""}
    slicks = list(seaglint.review(maps, {}).records())
    assert_nothing_lost({name: before[name] for name in before if name.stem != "features"}, layers(first))
    said = [
        (one["origin"], one["review"], one["reviewer"], one["note"])
        for one in slicks
        if one["scene"] == first.name
    ]
    assert said == [
        ("model", "confirmed", "day", "Seen from the air."),
        ("model", "", "", ""),
        ("model", "lookalike", "night", ""),
        ("promoted", "confirmed", "night", ""),
        ("drawn", "confirmed", "night", "Missed."),
    ]
    assert [one["review"] for one in slicks if one["scene"] == second.name] == [""] * 3
    assert not list(maps.rglob("*-1.*"))


def test_a_folder_that_cannot_be_written_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    maps = shutil.copytree(STORED / "format-2-two-dates", tmp_path / "maps")
    before = {path: path.is_file() and path.read_bytes() for path in maps.rglob("*")}
    monkeypatch.setattr("os.access", lambda path, mode: Path(path) != maps)
    assert seaglint.summarise(maps, tmp_path / "summary").periods[0]["confirmed"] == 3
    assert {path: path.is_file() and path.read_bytes() for path in maps.rglob("*")} == before


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_stored_scan_takes_new_scenes_and_a_rescan_and_keeps_copies_only_of_edits(stored, raster, sea):
    maps, options = stored / "maps", {"tile_km": 12, "land": "none"}
    copy = shutil.copy(stored / "simulated.tif", stored / "archived.tif")
    before = json.loads((maps / "simulated/scan.json").read_text())["input"]
    record = (maps / "simulated/scan.json").read_text().replace(before["path"], str(stored / "simulated.tif"))
    (maps / "simulated/scan.json").write_text(record)
    table = (maps / "scenes.csv").read_text()
    (maps / "scenes.csv").write_text(table.replace(before["path"], str(stored / "simulated.tif")))
    results = seaglint.scan(MODEL, [copy, raster(sea(120, 120))], maps, **options)
    assert [(result.name, result.skipped) for result in results] == [("simulated", True), ("sea", False)]
    assert [row["scene"] for row in rows(maps / "scenes.csv")] == ["simulated", "sea"]

    edited = (maps / "simulated/features.geojson").read_text().replace('"oil"', '"sea ice"')
    (maps / "simulated/features.geojson").write_text(edited)
    (result,) = seaglint.scan(MODEL, copy, maps, overwrite=True, **options)
    assert (result.name, result.summary["format_version"]) == ("simulated", FORMAT_VERSION)
    assert {path.name: path.read_text() for path in maps.rglob("*-1.*")} == {
        "features.kept-1.geojson": edited
    }


@pytest.mark.parametrize("stored", [2, 3], indirect=True)
def test_stored_verdicts_are_kept_through_a_rescan_which_leaves_no_copies(stored):
    maps, columns = stored / "maps", ("review", "reviewer", "reviewed_at", "note")
    (then,) = rows(maps / "slicks.csv")
    assert (then["review"], then["note"]) == ("confirmed", "simulated")
    options = {"tile_km": 12, "land": "none", "time": then["time"], "overwrite": True}
    (result,) = seaglint.scan(MODEL, stored / "simulated.tif", maps, **options)
    (now,) = rows(maps / "slicks.csv")
    assert [now[name] for name in columns] == [then[name] for name in columns]
    assert result.tiles[1]["properties"]["reviewed_label"] == "ship"
    assert not list(maps.rglob("*-1.*"))


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_a_scan_of_a_newer_format_is_left_alone(stored):
    file = stored / "maps/simulated/scan.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(seaglint.SeaglintError, match="newer Seaglint"):
        seaglint.scan(
            MODEL, stored / "simulated.tif", stored / "maps", tile_km=12, land="none", overwrite=True
        )


def test_a_verdict_of_format_2_finds_its_part_of_a_file_though_the_record_is_gone():
    stored, rescanned = (
        SceneId("content", "", None, "june-1"),
        SceneId("content", "band 1", "2024-06-01", "june-1"),
    )
    assert stored.same_part(rescanned)
    assert not stored.same_part(replace(rescanned, part="band 2", name="june-13"))


@pytest.mark.parametrize("stored", [1, 2], indirect=True)
def test_a_scan_by_an_earlier_starter_counts_as_finished(stored, rule):
    file = stored / "maps/simulated/scan.json"
    record = json.loads(file.read_text())
    record["model"]["name"], record["seaglint"] = "starter", "0.1.0"
    file.write_text(json.dumps(record))
    job, options = (stored / "simulated.tif", stored / "maps"), {"land": "none", "false_unknown_rate": 0.04}
    assert seaglint.scan(replace(rule, name="starter"), *job, **options)[0].skipped
    assert "another model." in seaglint.scan(rule, *job, **options)[0].problem


def test_a_reviewed_tile_of_a_stored_scan_is_cut_where_it_was_scanned(stored):
    file = stored / "maps/simulated/tiles.geojson"
    review = json.loads(file.read_text())
    tile = review["features"][0]["properties"]
    tile["reviewed_label"] = "ship"
    file.write_text(json.dumps(review))
    cut = rows(seaglint.cut_chips(stored / "simulated.tif", file, stored / "cut").table)
    (row,) = (row for row in cut if tile["tile_id"] in row["path"])
    assert (row["label"], row["correction"], Path(row["path"]).stem) == ("ship", "yes", tile["tile_id"])
    chip = read_chip(stored / "cut" / row["path"])
    assert (chip.lon, chip.lat) == pytest.approx((tile["lon"], tile["lat"]), abs=1e-4)
    with rasterio.open(stored / "simulated.tif") as scene:
        under_the_tile = scene.read(1)[:, :48]
    # Not equal, since that scan averaged its columns in pairs.
    assert np.corrcoef(chip.amplitude.ravel(), under_the_tile.ravel())[0, 1] > 0.8


def test_stored_outlines_keep_their_measures_and_lines(tmp_path):
    folder = shutil.copytree(STORED / "format-3-outlines", tmp_path / "maps") / "simulated"
    files = folder / "features.geojson", folder / "lines.geojson"
    before = [json.loads(file.read_text())["features"] for file in files]
    for file in files:
        file.unlink()
    seaglint.review(folder.parent, {})
    for then, file in zip(before, files, strict=True):
        for old, new in zip(then, json.loads(file.read_text())["features"], strict=True):
            assert (
                old["geometry"] == new["geometry"] and old["properties"].items() <= new["properties"].items()
            )
    assert before[0][0]["properties"]["wavelength_m"] and before[1]


def test_a_monitored_pass_keeps_its_area_leads_decision_and_sent_messages(tmp_path):
    maps = shutil.copytree(STORED / "format-3-monitored", tmp_path / "maps")
    files = maps / "sources.csv", next(maps.glob("*/targets.geojson")), next(maps.glob("*/scan.json"))

    def contents():
        leads, targets, record = (file.read_text() for file in files)
        named = [target["properties"] for target in json.loads(targets)["features"]]
        return [
            # The answer is a sentence that is worded when the file is written.
            *(row | {"answer": ""} for row in csv.DictReader(leads.splitlines())),
            *named,
            *map(json.loads(record).get, ("input", "settings")),
        ]

    before = contents()
    for file in files:
        file.unlink()
    seaglint.review(maps, {})
    assert all(old.items() <= new.items() for old, new in zip(before, contents(), strict=True))
    assert before[0]["review"] == "accepted" and before[-2]["catalogue"] and before[-1]["area"]
    archive = Archive(maps)
    outbox = Outbox(archive, [], lambda slick: True, "every slick")
    outbox.queue_slicks(*archive.scans)
    assert not outbox.waiting
