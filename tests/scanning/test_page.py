import json
from dataclasses import replace

import numpy as np

from seaglint.api.chips import cut_chips
from seaglint.api.scan import scan

MARKUP = '</script><img src=x onerror="alert(1)">&'
GREYS = """() => {
    const canvas = document.getElementById("picture");
    return [...canvas.getContext("2d").getImageData(0, 0, 400, 400).data.filter((_, i) => i % 4 == 0)];
}"""


def click_map(page, across, down):
    x, y = page.evaluate(
        """([across, down]) => {
            const map = document.getElementById("map"), { width, height } = map.viewBox.baseVal;
            const { x, y } = new DOMPoint(across * width, down * height).matrixTransform(map.getScreenCTM());
            return [x, y];
        }""",
        [across, down],
    )
    page.mouse.click(x, y)


def test_the_page_filters_and_shows_a_clicked_tile_north_up(rule, raster, sea, tmp_path, page):
    power = sea(240, 720)
    power[5:35, 5:35] /= 10
    power[:, 600:] /= 40
    model = replace(rule, classes=(MARKUP, "plain_sea"), bright_share=1)
    (result,) = scan(model, raster(power, "<b>.tif"), tmp_path / "out", overlap=0)
    page.goto((result.folder / "report.html").as_uri())
    assert page.inner_text("h1") == "<b>"
    assert "288 km² too dark" in page.inner_text("#unseen")

    found, plain = page.locator("#layer-1 polygon"), page.locator("#layer-2 polygon").first
    assert (found.is_visible(), plain.is_visible()) == (True, False)
    page.get_by_label(MARKUP).uncheck()
    page.get_by_label("plain_sea").check()
    assert (found.is_visible(), plain.is_visible()) == (False, True)
    assert not page.locator("#findings tbody tr").is_visible()

    click_map(page, 0.4, 0.7)
    page.locator("#values").get_by_text("plain_sea").first.wait_for()
    assert abs(np.median(page.evaluate(GREYS)) - 125) < 10
    page.get_by_label(MARKUP).check()
    page.get_by_role("button", name=MARKUP).click()
    page.locator("#values").get_by_text(MARKUP).first.wait_for()
    greys = np.reshape(page.evaluate(GREYS), (400, 400))
    assert greys[30:100, 30:100].mean() < greys[30:100, 300:370].mean() / 2


def test_corrections_are_saved_as_the_same_tiles_and_give_chips(rule, raster, sea, tmp_path, page):
    power = sea(120, 360)
    power[5:35, 5:35] /= 10
    model, scene = replace(rule, classes=("oil", "plain_sea"), bright_share=1), raster(power, "<b>.tif")
    (result,) = scan(model, scene, tmp_path / "out", overlap=0, land="none")
    page.goto((result.folder / "report.html").as_uri())
    for across, typed in (0.15, MARKUP), (0.5, "mistake"), (0.85, " OIL "), (0.5, ""):
        click_map(page, across, 0.5)
        page.get_by_label("What it really shows").fill(typed)
    assert page.inner_text("#progress") == "Tiles reviewed: 2, not yet saved."
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    expected = json.loads((result.folder / "tiles.geojson").read_text())
    for feature, label in zip(expected["features"], (MARKUP, "", "oil"), strict=True):
        feature["properties"]["reviewed_label"] = label
    assert json.loads(saved.read_text()) == expected
    assert cut_chips(scene, saved, tmp_path / "chips").counts == {MARKUP: 1, "oil": 1}

    page.reload()
    page.set_input_files("#load", result.folder / "scan.json")
    page.get_by_text("not a review of these tiles").wait_for()
    page.set_input_files("#load", saved)
    page.get_by_text("Tiles reviewed: 2.").wait_for()
    click_map(page, 0.15, 0.5)
    assert page.input_value("#correction") == MARKUP


def test_an_alert_on_background_sea_is_shown_though_its_class_is_hidden(rule, raster, sea, tmp_path, page):
    power = sea(120, 360)
    power[5:35, 5:35] = 0.0316 * 0.33
    model = replace(rule, classes=(MARKUP, "plain_sea"), bright_share=1)
    (result,) = scan(model, raster(power), tmp_path / "out", overlap=0, land="none", watch=MARKUP)
    page.goto((result.folder / "report.html").as_uri())
    assert MARKUP in page.inner_text("#alerts")
    row, outline = page.locator("#findings tbody tr"), page.locator("#layer-alert polygon")
    assert row.inner_text().split()[:2] == ["plain_sea", "alert"]
    assert (row.is_visible(), outline.is_visible()) == (True, True)
    page.locator("#legend input").first.uncheck()
    assert (row.is_visible(), outline.is_visible()) == (False, False)
