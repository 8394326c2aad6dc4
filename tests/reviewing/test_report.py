import re
import shutil
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from planted_maps import PLANTED, at, lonlat, scan, write_sea
from pyproj import Geod
from rasterio.control import GroundControlPoint

import seaglint

MARKUP = '</script><img src=x onerror="alert(1)">&'
ON_SCREEN = """(lonLat) => {
    const { x, y } = viewer.map.latLngToContainerPoint(toLeaflet(viewer.scene.plane.project(lonLat)));
    const { left, top } = byId("map").getBoundingClientRect();
    return [left + x, top + y];
}"""
GREY = """([x, y]) => {
    const canvas = [...viewer.views.keys()].find((one) => {
        const { left, right, top, bottom } = one.getBoundingClientRect();
        return x >= left && x < right && y >= top && y < bottom;
    });
    const { left, top } = canvas.getBoundingClientRect();
    return canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data[0];
}"""


def shown(page, name=""):
    page.wait_for_function("(name) => document.body.dataset.shown === name", arg=name)


def grey_at(page, position):
    return page.evaluate(GREY, page.evaluate(ON_SCREEN, list(position)))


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
    assert "plain sea" in page.inner_text("#facts")


def test_a_notice_is_one_page_with_the_picture_and_the_position(maps, page):
    slick = at(maps / "slicks.geojson", "large")
    seaglint.review(maps, {slick["slick_id"]: "confirmed"}, note="A long note. " * 150, reviewer="day shift")
    page.goto(f"{(maps / 'sea/report.html').as_uri()}#notice={quote(slick['slick_id'])}")
    shown(page, slick["slick_id"])
    text = page.inner_text("#sheet")
    position = f"{slick['lat']:.4f}° N, {-slick['lon']:.4f}° W · 2024-06-01 08:15 UTC"
    assert text.startswith("Confirmed oil slick") and position in text and "day shift" in text
    grey = "([x, y]) => sheet.querySelector('canvas').getContext('2d').getImageData(x, y, 1, 1).data[0]"
    assert page.evaluate(grey, [700, 455]) < 60 < page.evaluate(grey, [700, 250])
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
    maps = shutil.copytree(Path(__file__).parents[1] / "scanning/stored/format-1/maps", tmp_path / "maps")
    seaglint.review(maps, {"simulated_24_72": "ships"})
    page.goto((maps / "simulated/report.html").as_uri())
    shown(page)
    corners = page.evaluate("[[0, 0], [48, 48]].map((at) => scene.plane.lonLat(scene.picture.place(...at)))")
    # Those of its first and last tiles.
    assert np.ravel(corners) == pytest.approx([-28.272033, 45.146393, -27.964975, 45.041379], abs=5e-4)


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
