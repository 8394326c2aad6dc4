import csv
import json
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from planted_maps import MISSED, PLANTED, ByDepth, at, class_at, lonlat, properties, scan, table, write_sea

import seaglint
from seaglint.scanning.pages.text_summary import text_summary
from seaglint.scanning.verdicts.add import new_verdict
from seaglint.scanning.verdicts.outlines import drawn_outline, same_outlines
from seaglint.scanning.verdicts.reviewed import read_reviewed
from seaglint.scanning.verdicts.store import VerdictStore

STORED = Path(__file__).parents[1] / "scanning/stored/format-1"


def slick_id(maps, name):
    return (at(maps / "sea/slicks.geojson", name) or at(maps / "sea/lookalikes.geojson", name))["slick_id"]


def give(maps, **verdicts):
    return seaglint.review(maps, {slick_id(maps, name): verdict for name, verdict in verdicts.items()})


def history(maps):
    with sqlite3.connect(maps / "verdicts.sqlite") as database:
        return database.execute("SELECT review, reviewed_label, source FROM verdicts").fetchall()


def edit(path, where, **fields):
    collection, wanted = json.loads(path.read_text()), at(path, where)
    next(one for one in collection["features"] if one["properties"] == wanted)["properties"].update(fields)
    path.write_text(json.dumps(collection))
    os.utime(path)


def polygon(*points):
    return {"type": "Polygon", "coordinates": [[*points, points[0]]]}


def draw(maps, geometry):
    """Store a drawn slick and touch no map, as a server that was then killed."""
    reviewed = read_reviewed(maps / "sea")
    verdict = new_verdict(reviewed, reviewed.drawn(geometry), "confirmed", "", "", "me", "page")
    VerdictStore(maps).add([("sea", reviewed.record, verdict)])


def test_a_dismissal_reaches_every_output_and_resetting_it_restores_them(maps, command):
    sea, large = maps / "sea", slick_id(maps, "large")
    with rasterio.open(sea / "classes.tif") as raster:
        before = raster.read(), properties(sea / "features.geojson")
    assert (class_at(sea, 60, 60), table(maps / "scenes.csv")[0]["alerts"]) == ("oil", "3")
    words = ("--set", f"{large}=Look-alike:Low Wind", "--note", "=calm", "--reviewer", "night shift")
    assert command("review", maps, *words)[0] == 0

    (row,) = (row for row in table(maps / "slicks.csv") if row["slick_id"] == large)
    for said in (row, at(maps / "slicks.geojson", "large"), at(sea / "slicks.geojson", "large")):
        fields = [said[name] for name in ("review", "reviewed_label", "reviewer", "note", "label")]
        assert (fields, said["reviewed_at"][-1]) == (
            ["lookalike", "low_wind", "night shift", "=calm", "oil"],
            "Z",
        )
    assert "'=calm" in (maps / "slicks.csv").read_text()
    tile = at(sea / "tiles.geojson", "large")
    assert (tile["label"], tile["final_label"], tile["reviewed_label"]) == ("oil", "low_wind", "")
    for findings in (sea / "features.geojson", maps / "findings.geojson"):
        finding = at(findings, "large")
        assert (finding["label"], finding["alert"]) == ("low_wind", False)
        assert finding["tile_area_km2"] == pytest.approx(144, rel=0.1)
    with rasterio.open(sea / "classes.tif") as raster:
        assert not (raster.read(1)[:48, :48] == 1).any()
    assert [class_at(sea, 60, column) for column in (60, 300)] == ["low_wind", "oil"]
    (row,) = table(maps / "scenes.csv")
    assert [row[name] for name in ("slicks", "dismissed", "confirmed", "alerts")] == ["2", "1", "0", "2"]
    assert "night shift" in (sea / "report.html").read_text()

    seaglint.review(maps, {large: "unreviewed"}, note="")
    with rasterio.open(sea / "classes.tif") as raster:
        assert (raster.read() == before[0]).all()
    assert properties(sea / "features.geojson") == [one | {"review": ""} for one in before[1]]
    assert history(maps) == [("lookalike", "low_wind", "script"), ("", "", "script")]
    assert not list(maps.rglob("*-1.*"))


def test_a_lookalike_is_promoted_and_a_tile_takes_a_new_class(maps):
    sea, tile = maps / "sea", at(maps / "sea/tiles.geojson", MISSED)["tile_id"]
    slicks = seaglint.review(maps, {slick_id(maps, "lookalike"): "confirmed", tile: "Sea  ice"})
    assert [one["origin"] for one in slicks.records()] == ["model"] * 3 + ["promoted"]
    assert at(maps / "slicks.geojson", "lookalike")["label"] == class_at(sea, 300, 60) == "oil"
    assert at(sea / "lookalikes.geojson", "lookalike")["review"] == "confirmed"
    assert at(sea / "features.geojson", "lookalike")["review"] == "confirmed"
    assert at(sea / "features.geojson", MISSED)["label"] == class_at(sea, *MISSED) == "Sea ice"
    assert "Sea ice" in json.loads((sea / "scan.json").read_text())["legend"].values()
    give(maps, lookalike="unreviewed", small="lookalike")
    assert at(maps / "slicks.geojson", "lookalike") is None
    assert (at(sea / "features.geojson", "small"), class_at(sea, 60, 300)) == (None, "lookalike")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [("nobody=confirmed", "No slick or tile"), ("{}=confrimed", "is no verdict"), ("{}", "SLICK_ID=VERDICT")],
)
def test_one_wrong_verdict_stores_none(maps, command, wrong, message):
    right = f"{slick_id(maps, 'large')}=confirmed"
    code, _, err = command("review", maps, "--set", right, "--set", wrong.format(slick_id(maps, "small")))
    assert (code, message in err, (maps / "verdicts.sqlite").exists()) == (2, True, False)


def test_verdicts_follow_a_rescan_by_their_outlines_and_the_rest_are_kept(maps, scanned):
    sea = maps / "sea"
    give(maps, large="confirmed", small="unsure", faint="lookalike")
    draw(maps, polygon(*(lonlat(*point) for point in [(295, 280), (295, 320), (305, 320), (305, 280)])))
    # The new outliner misses a third of the large slick, and two thirds of the small one.
    blind = np.zeros((360, 360), bool)
    blind[:120, :50] = blind[:66, 240:] = True
    old_id = slick_id(maps, "large")
    scan(
        scanned / "sea.tif", maps, ByDepth(fingerprint="two"), blind, overwrite=True, time="2024-06-01T08:15"
    )
    now = {name: at(maps / "slicks.geojson", name) for name in ("large", "small", "faint", MISSED)}
    assert [one["review"] for one in now.values()] == ["confirmed", "", "lookalike", "confirmed"]
    assert now["large"]["slick_id"] != old_id and now[MISSED]["area_km2"] == pytest.approx(4, rel=0.01)
    assert [one["review"] for one in properties(sea / "unmatched.geojson")] == ["unsure"]
    assert "Earlier verdicts" in (sea / "report.html").read_text()
    assert len(history(maps)) == 4 and not list(maps.rglob("*-1.*"))


def test_no_verdict_passes_to_another_scene_of_the_same_name(tmp_path):
    scan(write_sea(tmp_path / "sea.tif"), maps := tmp_path / "maps")
    give(maps, large="confirmed")
    scan(write_sea(tmp_path / "sea.tif", seed=1), maps, overwrite=True)
    assert {one["review"] for one in properties(maps / "slicks.geojson")} == {""}
    assert [one["review"] for one in properties(maps / "sea/unmatched.geojson")] == ["confirmed"]


@pytest.mark.parametrize("file", ["sea/slicks.geojson", "slicks.geojson"])
def test_what_is_typed_in_a_gis_counts_once_and_a_stale_copy_withdraws_nothing(maps, file):
    give(maps, small="confirmed", faint="confirmed")
    edit(maps / file, "large", reviewed_label=" LOW-WIND")
    edit(maps / file, "small", review="Dismissed")
    # GDAL writes the file back in its own way, as QGIS does.
    meta, _, geometry, fields = pyogrio.raw.read(maps / file)
    (maps / file).unlink()
    pyogrio.raw.write(maps / file, geometry, fields, meta["fields"], geometry_type="Unknown", crs="EPSG:4326")
    os.utime(maps / file)
    stale = (maps / file).read_bytes()
    seaglint.review(maps, {})
    assert history(maps)[2:] == [("lookalike", "low_wind", "gis"), ("lookalike", "", "gis")]
    assert class_at(maps / "sea", 60, 60) == "low_wind"
    assert (maps / file).with_stem("slicks.kept-1").read_bytes() == stale

    stale = (maps / file).read_bytes()
    give(maps, large="confirmed", faint="unsure")
    (maps / file).write_bytes(stale)
    seaglint.review(maps, {})
    reviews = [at(maps / file, name)["review"] for name in ("large", "small", "faint")]
    assert (reviews, len(history(maps))) == (["confirmed", "lookalike", "unsure"], 6)


def test_a_spreadsheet_may_save_the_table_in_its_own_way(maps):
    seaglint.review(maps, {slick_id(maps, "small"): "confirmed"}, note="kept")
    rows = [row | {"reviewed_at": row["reviewed_at"] and "1/6/24 8:15"} for row in table(maps / "slicks.csv")]
    rows[0]["review"] = "UNSURE"
    for row in rows:
        del row["note"]
    with (maps / "slicks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [["June"], map(str.title, rows[0]), *map(dict.values, rows)]
        )
    os.utime(maps / "slicks.csv")
    seaglint.review(maps, {})
    assert [row["review"] for row in table(maps / "slicks.csv")] == ["unsure", "confirmed", ""]
    assert len(history(maps)) == 2


def test_a_scan_prints_no_dismissed_slick_and_a_mistyped_class_is_named(maps, scanned, command):
    _, _, err = command("review", maps, "--set", f"{slick_id(maps, 'large')}=lookalike:lowwind")
    assert '"lowwind" is a new class' in err
    text = text_summary(scan(scanned / "sea.tif", maps, overwrite=True)[0])
    assert "2 slicks" in text and "Dismissed in review: 1." in text


def test_a_stale_table_from_a_spreadsheet_withdraws_nothing_and_its_edits_count(maps):
    small = slick_id(maps, "small")
    seaglint.review(maps, {small: "confirmed"})
    rows = [row | {"reviewed_at": row["reviewed_at"] and "1/6/24 8:15"} for row in table(maps / "slicks.csv")]
    seaglint.review(maps, {small: "lookalike"})
    rows[0]["review"] = "unsure"
    with (maps / "slicks.csv").open("w", newline="") as file:
        header = [name.replace("_", " ").title() for name in rows[0]]
        csv.writer(file).writerows([header, *map(dict.values, rows)])
    seaglint.review(maps, {})
    reviews = {row["slick_id"]: row["review"] for row in table(maps / "slicks.csv")}
    assert (reviews[small], reviews[rows[0]["slick_id"]]) == ("lookalike", "unsure")


def test_a_label_typed_in_a_gis_outlives_an_overwrite_and_can_be_cleared(maps, scanned):
    tiles = maps / "sea/tiles.geojson"
    edit(tiles, MISSED, reviewed_label="ships")
    assert read_reviewed(maps / "sea").tiles[-1]["properties"]["final_label"] == "ships"
    assert not (maps / "verdicts.sqlite").exists()
    scan(scanned / "sea.tif", maps, overwrite=True, time="2024-06-01T08:15")
    assert at(tiles, MISSED)["reviewed_label"] == class_at(maps / "sea", *MISSED) == "ships"
    edit(tiles, MISSED, reviewed_label=None)
    seaglint.review(maps, {})
    assert class_at(maps / "sea", *MISSED) == "plain_sea"


def test_a_scan_moved_to_other_maps_brings_its_verdicts(maps, tmp_path):
    draw(maps, polygon(lonlat(295, 280), lonlat(295, 320), lonlat(305, 320)))
    seaglint.review(
        maps, {slick_id(maps, name): "confirmed" for name in ("large", "lookalike")}, reviewer="day"
    )
    shutil.copytree(maps / "sea", tmp_path / "other/sea")
    seaglint.review(tmp_path / "other", {})
    kept = ("review", "reviewer", "reviewed_at", "origin", "slick_id")
    moved, first = (table(folder / "slicks.csv") for folder in (tmp_path / "other", maps))
    assert [[row[name] for name in kept] for row in moved] == [[row[name] for name in kept] for row in first]


def test_a_scan_of_format_1_is_reviewed_by_tile_and_a_rescan_keeps_that(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "old")
    os.utime(folder / "simulated.tif", (0, 1_700_000_000))
    maps, scene = folder / "maps", folder / "maps/simulated"
    pictures = (scene / "report.html").read_text().count('class="why"')
    seaglint.review(maps, {"simulated_24_72": "ships"})
    assert [one["final_label"] for one in properties(scene / "tiles.geojson")] == [
        "oil",
        "wind_farms",
        "ships",
    ]
    assert sorted(one["label"] for one in properties(maps / "findings.geojson")) == [
        "oil",
        "ships",
        "wind_farms",
    ]
    assert (scene / "report.html").read_text().count('class="why"') == pictures == 2
    scan(folder / "simulated.tif", maps, overwrite=True)
    assert [one["reviewed_label"] for one in properties(scene / "tiles.geojson")] == ["", "ships"]


@pytest.mark.parametrize(("lon", "lat"), [(3, 56), (180, -60), (179.99, 85)])
def test_a_drawn_slick_is_measured_and_matched_anywhere(lon, lat):
    from pyproj import Geod

    def box(north_km):
        corners = np.array([(-5, 0), (5, 0), (5, north_km), (-5, north_km)]) @ (1j, 1)
        points = Geod(ellps="WGS84").fwd([lon] * 4, [lat] * 4, np.angle(corners, True), 1000 * abs(corners))
        return drawn_outline(polygon(*zip(*points[:2], strict=True)), [])

    slick, measures = box(1), box(1)["properties"]
    assert (measures["area_km2"], measures["length_km"]) == pytest.approx((10, 10), rel=0.06)
    assert measures["bearing_deg"] == pytest.approx(90, abs=4)
    outline = shapely.geometry.shape(slick["geometry"])
    assert outline.is_valid and outline.area < 1
    assert outline.intersects(shapely.Point(measures["lon"], measures["lat"]))
    assert same_outlines([box(1.9), box(2.1), box(-1)], [slick]) == [0, None, None]


def test_every_planted_feature_is_what_the_tests_take_it_for(maps):
    grades = [at(maps / "sea/slicks.geojson", name) for name in PLANTED]
    assert [one and one["grade"] for one in grades] == ["A", "A", "B", None]


def test_maps_are_redrawn_across_180_degrees(tmp_path):
    (result,) = scan(write_sea(tmp_path / "sea.tif", "EPSG:32660", (815_000, 1_000_000)), tmp_path / "maps")
    (across,) = (one for one in result.slicks if one["geometry"]["type"] == "MultiPolygon")
    seaglint.review(tmp_path / "maps", {across["properties"]["slick_id"]: "lookalike:rain"})
    (rain,) = (one for one in result.features if one["properties"]["label"] == "rain")
    outline = shapely.geometry.shape(rain["geometry"])
    assert outline.bounds[::2] == (-180, 180) and outline.area * 110**2 == pytest.approx(144, rel=0.1)


def test_a_scan_that_a_gis_has_spoiled_holds_up_no_other(maps, tmp_path):
    scan(write_sea(tmp_path / "other.tif", seed=1), maps)
    edit(maps / "other/tiles.geojson", MISSED, lon=None, reviewed_label="ships")
    with pytest.raises(seaglint.SeaglintError, match=r"are stored.*tiles.geojson has lost its field lon"):
        give(maps, large="confirmed")
    assert [row["confirmed"] for row in table(maps / "scenes.csv")] == ["0", "1"]
