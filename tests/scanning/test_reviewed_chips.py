"""From verdicts on slicks and tiles to chips, and on to a model."""

import json
import shutil

import numpy as np
import pytest
import shapely
from pyproj import Transformer

import seaglint
from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.chip import read_chip

COLUMNS = (100, 300, 500, 700)
TO_DEGREES = Transformer.from_crs(32626, 4326, always_xy=True).transform


@pytest.fixture
def scanned(rule, raster, sea, tmp_path):
    """A scene with four slicks in a row, and their ids from west to east."""
    power = sea(360, 800)
    for column in COLUMNS:
        power[58:63, column - 25 : column + 25] /= 10
    path = raster(power, "a_20240601T081500.tif")
    (result,) = seaglint.scan(rule, path, tmp_path / "maps", land="none")
    slicks = sorted((one["properties"] for one in result.slicks), key=lambda one: one["lon"])
    return path, result, [one["slick_id"] for one in slicks]


def by_place(chips):
    """The labels of the chips in each 20 km from west to east, in the north and in the south."""
    to_map, found = Transformer.from_crs(4326, 32626, always_xy=True).transform, {}
    for row in chips.records():
        x, y = to_map(row["lon"], row["lat"])
        found.setdefault(("north" if y > 4_985_000 else "south", int(x - 400_000) // 20_000), set()).add(
            row["label"]
        )
    return found


def test_verdicts_become_chips_that_a_model_learns_from(scanned, tiny_model, command, tmp_path):
    path, result, (confirmed, films, dismissed, unsure) = scanned
    maps, out = tmp_path / "maps", tmp_path / "chips"
    with pytest.raises(SeaglintError, match="Review it first"):
        seaglint.cut_chips(path, maps, out)
    tile = min(result.tiles, key=lambda one: one["properties"]["lon"] + one["properties"]["lat"])[
        "properties"
    ]
    verdicts = {confirmed: "confirmed", films: "lookalike:films", dismissed: "lookalike", unsure: "unsure"}
    verdicts[tile["tile_id"]] = "wind_farms;films"
    code, _, errors = command("review", maps, *(f"--set={name}={text}" for name, text in verdicts.items()))
    assert code == 0, errors
    drawn = shapely.transform(
        shapely.box(448_000, 4_970_000, 452_000, 4_970_500), TO_DEGREES, interleaved=False
    )
    collection = json.loads((result.folder / "slicks.geojson").read_text())
    collection["features"].append(
        {"type": "Feature", "geometry": drawn.__geo_interface__, "properties": {"review": "confirmed"}}
    )
    (result.folder / "slicks.geojson").write_text(json.dumps(collection))

    slicks = {
        ("north", 0): {"oil"},
        ("north", 1): {"films"},
        ("north", 2): {"no_oil"},
        ("south", 2): {"oil"},
    }
    for labels in maps / "slicks.geojson", result.folder / "slicks.geojson":
        assert by_place(seaglint.cut_chips(path, labels, out, overwrite=True)) == slicks
    chips = seaglint.cut_chips(None, maps, out, overwrite=True)
    assert by_place(chips) == slicks | {("south", 0): {"films;wind_farms"}}
    assert {row["correction"] for row in chips.records()} == {"yes"}
    dark = [
        (read_chip(row["path"]).amplitude < 0.09).sum() for row in chips.records() if row["label"] == "no_oil"
    ]
    assert len(dark) >= 3 and min(dark) > 120

    better = seaglint.train(out, tmp_path / "better", from_model=tiny_model)
    assert set(better.classes) == {*tiny_model.classes, "films"} and better.spec.absent == {"no_oil": "oil"}
    rows = [row for row in chips.records() if row["label"] in ("oil", "no_oil")]
    gain = np.subtract(
        *(
            [one.probabilities["oil"] for one in model.predict([row["path"] for row in rows])]
            for model in (better, tiny_model)
        )
    )
    confirmed = np.array([row["label"] == "oil" for row in rows])
    assert gain[confirmed].mean() > gain[~confirmed].mean()


def test_a_scan_finds_its_scene_by_content_and_a_copy_of_its_slicks_by_name(
    scanned, raster, sea, command, tmp_path
):
    path, result, (first, *_) = scanned
    assert command("review", tmp_path / "maps", f"--set={first}=confirmed")[0] == 0
    moved, other = path.rename(tmp_path / "archived.tif"), raster(sea(360, 800), f"other/{path.name}")
    code, _, errors = command("chips", "--labels", result.folder, "--out", tmp_path / "none")
    assert code == 1 and "no longer at" in errors
    chips = seaglint.cut_chips([other, moved], result.folder, tmp_path / "moved")
    assert {(row["scene"], row["time"]) for row in chips.records()} == {("archived", "2024-06-01T08:15:00Z")}
    copy = shutil.copy(tmp_path / "maps/slicks.geojson", tmp_path / "mine.geojson")
    with pytest.raises(UsageError, match="Name them"):
        seaglint.cut_chips(None, copy, tmp_path / "copy")
    chips = seaglint.cut_chips(moved.rename(path), copy, tmp_path / "copy", tile_km=12, land="none")
    assert by_place(chips) == {("north", 0): {"oil"}}


def test_a_dismissed_slick_gives_no_chip_that_shows_a_likely_one(raster, sea, tmp_path):
    geopandas = pytest.importorskip("geopandas")
    shapes = [shapely.box(x, 4_990_000, x + 1000, 4_990_300) for x in (410_000, 411_500, 440_000, 441_500)]
    fields = {"slick_id": list("abcd"), "label": "oil", "grade": list("AAAB"), "reviewed_label": ""}
    frame = geopandas.GeoDataFrame({**fields, "review": ["lookalike", ""] * 2}, geometry=shapes, crs=32626)
    chips = seaglint.cut_chips(raster(sea(200, 600)), frame, tmp_path / "out", tile_km=12, land="none")
    assert chips.left_out == {"too near another class": 1}
    assert np.ptp([row["lon"] for row in chips.records()]) < 0.15 and chips.counts == {"no_oil": 5}
