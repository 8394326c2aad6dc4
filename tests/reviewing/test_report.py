import re
import shutil
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
import rasterio
import shapely
from planted_maps import PLANTED, ByDepth, at, lonlat, polygon, scan, wind_file, write_sea
from playwright.sync_api import expect
from pyproj import Geod
from rasterio.control import GroundControlPoint
from review_tabs import GREY, ON_SCREEN, click_around, colour_at

import seaglint

MARKUP = '</script><img src=x onerror="alert(1)">&'


def shown(page, name=""):
    page.wait_for_function("(name) => document.body.dataset.shown === name", arg=name)


def grey_at(page, position):
    return page.evaluate(GREY, page.evaluate(ON_SCREEN, list(position)))[0]


def position_at(page, position):
    page.mouse.move(*page.evaluate(ON_SCREEN, list(position)))
    lat, north, lon, east = re.fullmatch(r"(.*)° ([NS]), (.*)° ([EW])", page.inner_text("#lonlat")).groups()
    return float(lon) * (1 if east == "E" else -1), float(lat) * (1 if north == "N" else -1)


def test_the_report_lists_slicks_first_zooms_and_is_true_after_back(maps, page):
    large, small = (at(maps / "slicks.geojson", name)["slick_id"] for name in ("large", "small"))
    seaglint.review(maps, {small: f"lookalike:{MARKUP}"}, note=MARKUP, reviewer=MARKUP)
    report = shutil.copy(maps / "sea/report.html", maps.parent / "alone.html")
    page.goto(report.as_uri())
    shown(page)
    assert page.inner_text("h2 >> nth=0") == "Slicks 2, and 1 dismissed"
    assert f"Dismissed ({MARKUP})" in page.inner_text("#slicks tbody tr >> nth=-1")
    assert page.locator("input:not([type=checkbox], [type=range]), textarea").count() == 0
    whole = page.evaluate(zoom := "viewer.map.getZoom()")
    page.click(f"[data-id={large}]")
    shown(page, large)
    assert page.evaluate(zoom) > whole
    page.click(f"[data-id={small}]")
    shown(page, small)
    assert MARKUP in page.inner_text("#facts")
    page.go_back()
    shown(page, large)
    assert large in page.inner_text("#title")

    page.get_by_label("alerts").check()
    page.get_by_label("slicks").uncheck()
    assert (page.locator("path.slicks").count(), page.locator("path.alert").count()) == (0, 2)
    page.goto("about:blank")
    page.go_back()
    shown(page, large)
    for layer, paths in (("slicks", "path.slicks"), ("alerts", "path.alert")):
        assert page.get_by_label(layer).is_checked() == bool(page.locator(paths).count())
    page.click("#whole")
    page.mouse.click(*page.evaluate(ON_SCREEN, lonlat(180, 300)))
    expect(page.locator("#facts")).to_contain_text("plain sea")


@pytest.mark.parametrize("characters", [0, 600, 2000])
def test_a_notice_is_one_page_with_the_picture_and_the_position(maps, page, characters):
    slick = at(maps / "slicks.geojson", "large")
    seaglint.review(
        maps,
        {slick["slick_id"]: "confirmed"},
        note=("A long note. " * 160)[:characters],
        reviewer="day shift",
    )
    page.goto(f"{(maps / 'sea/report.html').as_uri()}#notice={quote(slick['slick_id'])}")
    shown(page, slick["slick_id"])
    text = page.inner_text("#sheet")
    position = f"{slick['lat']:.4f}° N, {-slick['lon']:.4f}° W · 2024-06-01 08:15 UTC"
    assert text.startswith("Confirmed oil slick") and position in text and "day shift" in text
    grey = "([x, y]) => sheet.querySelector('canvas').getContext('2d').getImageData(x, y, 1, 1).data[0]"
    assert page.evaluate(grey, [700, 455]) < 60 < page.evaluate(grey, [700, 250])
    assert re.search(r"End 1\s+45° 0\d\.\d\d′ N, 028° \d\d\.\d\d′ W\s+End 2", text)
    assert re.search(r"Length\s+8\.\d km \(4\.\d NM\)", text) and "Runs off" not in text
    page.emulate_media(media="print")
    boxes = [part.bounding_box() for part in page.locator("#sheet > :not(figure), #sheet > figure > *").all()]
    assert all(above["y"] + above["height"] <= below["y"] + 1 for above, below in pairwise(boxes))
    assert boxes[2]["height"] > 200
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


@pytest.mark.parametrize(
    ("crs", "corner"), [("EPSG:32660", (815_000, 1_000_000)), ("EPSG:3413", (40_000, 18_000))]
)
def test_pixels_and_positions_are_right_across_180_degrees_and_by_the_pole(tmp_path, page, crs, corner):
    (result,) = scan(write_sea(tmp_path / "sea.tif", crs, corner), tmp_path / "maps")
    page.goto((result.folder / "report.html").as_uri())
    shown(page)
    for row, column, down, across, _ in (PLANTED["large"], PLANTED["small"]):
        for point, dark in (
            ((down - 2, 0), 1),
            ((down + 2, 0), 0),
            ((0, 3 - across), 1),
            ((0, -2 - across), 0),
        ):
            position = lonlat(row + point[0], column + point[1], crs, corner)
            assert (grey_at(page, position) < 70) == dark
        assert Geod(ellps="WGS84").inv(*position, *position_at(page, position))[2] < 150


def test_the_picture_of_a_format_1_scan_is_taken_from_its_report_and_placed(tmp_path, page):
    maps = shutil.copytree(Path(__file__).parents[1] / "scanning/stored/format-1", tmp_path / "old") / "maps"
    seaglint.review(maps, {"simulated_24_72": "ships"})
    page.goto((maps / "simulated/report.html").as_uri())
    shown(page)
    with (
        rasterio.open(maps.parent / "simulated.tif") as scene,
        rasterio.open(maps / "simulated/pixels.tif") as stored,
    ):
        places = [scene.xy(row, column) for row in range(2, 46, 2) for column in range(2, 94, 2)]
        assert np.corrcoef(*(np.ravel(list(tiff.sample(places))) for tiff in (scene, stored)))[0, 1] > 0.6
    assert 40 < grey_at(page, lonlat(60, 200)) < 250


def test_radar_geometry_is_turned_north_up(raster, sea, tmp_path, page):
    def bent(row, column):
        return lonlat(0.9 * row + 0.4 * column + column**2 / 4000, 0.4 * row - 0.9 * column)

    power = sea(240, 360)
    power[40:60, 280:300] /= 10
    points = [GroundControlPoint(r, c, *bent(r, c)) for r in (0, 120, 240) for c in range(0, 361, 45)]
    (result,) = scan(raster(power, gcps=points, crs="EPSG:4326"), tmp_path / "maps")
    page.goto((result.folder / "report.html").as_uri())
    shown(page)
    darks = [grey_at(page, bent(*point)) < 70 for point in ((43, 283), (57, 297), (37, 290), (50, 303))]
    assert darks == [True, True, False, False]


def report_of(page, tmp_path, model=None, **options):
    (result,) = scan(write_sea(tmp_path / "sea.tif"), tmp_path / "maps", model, **options)
    page.goto((result.folder / "report.html").as_uri())
    shown(page)
    return result


def answer_at(page, row, column):
    page.evaluate("byId('title').textContent = ''")
    page.locator("#map").scroll_into_view_if_needed()
    click_around(page, (row, column))
    expect(page.locator("#title")).not_to_be_empty()
    return " ".join(page.inner_text("#chosen").split())


def test_a_box_is_stated_counted_and_drawn(page, tmp_path):
    box = polygon(5, 5, 115, 115).bounds
    result = report_of(page, tmp_path, bbox=box)
    areas = result.summary["area_km2"]
    assert areas["outside_box"] + areas["sea"] == pytest.approx(36 * 36, rel=0.01) and areas["sea"] < 140
    for text in page.inner_text("#unseen"), result.text():
        assert f"{areas['outside_box']:,.0f} km² outside the box {box[0]:g}" in text
    assert (page.locator("path.box").count(), page.locator("path.outside").count()) == (1, 1)
    page.click("#whole")
    assert answer_at(page, 300, 300).startswith("Not analysed Why outside the area")


def test_the_land_buffer_is_stated_counted_and_drawn_and_no_click_there_gets_an_answer(page, tmp_path):
    (land := tmp_path / "land.json").write_text(shapely.to_geojson(polygon(-50, 320, 400, 400)))
    result = report_of(page, tmp_path, land=land, land_buffer_km=2)
    assert result.summary["area_km2"]["land_buffer"] == pytest.approx(72, rel=0.15)
    assert "km² within 2 km of land" in page.inner_text("#left-out") and "too near land" in page.inner_text(
        "#key"
    )
    assert answer_at(page, 200, 340).startswith("Not analysed Why land")
    assert answer_at(page, 200, 310).startswith("Not analysed Why too near land")
    assert answer_at(page, 200, 400).startswith("Not analysed Why the scene has no data")
    assert "plain sea" in answer_at(page, 320, 280)
    assert np.ptp(colour_at(page, 200, 310)) > 40 > np.ptp(colour_at(page, 200, 280))


def test_a_calm_is_drawn_and_said_in_the_headline(page, tmp_path):
    calm = {"wind": wind_file(tmp_path / "w.nc", 1), "time": "2024-06-01T08:15"}
    result = report_of(page, tmp_path, blind=np.s_[:], **calm)
    for text in page.inner_text("#headline"), result.text().splitlines()[0]:
        assert "100% of the sea was too calm to show oil" in text
    assert "No slick was found" not in page.inner_text("body") and "too calm" in page.inner_text("#key")
    assert np.ptp(colour_at(page, 200, 280)) > 20 and "too calm" in answer_at(page, 200, 280)


@pytest.mark.parametrize("medium", ["phone", "print"])
def test_a_stranger_gets_the_place_the_terms_and_every_position(page, tmp_path, medium):
    report_of(page, tmp_path, land="osm")
    page.set_viewport_size({"width": 390 if medium == "phone" else 700, "height": 800})
    page.emulate_media(media="print" if medium == "print" else "screen")
    rows = page.locator("#slicks tbody tr").all_inner_texts()
    assert len(rows) == 3 and all(
        re.search(r"(A, likely|B, possible).*° N, .*° W", row, re.S) for row in rows
    )
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every((s) => s.scrollHeight <= s.clientHeight + 1)"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.is_visible("#locator image") and "A is a likely slick" in page.inner_text("#terms")


class Lost(ByDepth):
    def answer(self, amplitude):
        return super().answer(amplitude)[0], False


def test_features_that_were_not_assessed_are_listed(page, tmp_path):
    report_of(page, tmp_path, Lost())
    assert page.locator("#not-assessed tbody tr").count() == len(PLANTED)


def test_a_notice_says_that_its_slick_runs_off_the_scene(page, rule, raster, sea, tmp_path):
    power = sea(200, 200)
    power[97:103, :90] /= 10
    (result,) = scan(raster(power), tmp_path / "maps", rule)
    (slick,) = result.slicks.records()
    page.goto(f"{(result.folder / 'report.html').as_uri()}#notice={quote(slick['slick_id'])}")
    shown(page, slick["slick_id"])
    assert "Runs off the scene" in page.inner_text("#sheet")
