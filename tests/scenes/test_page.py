from dataclasses import replace

import numpy as np

from seaglint.jobs.scan import scan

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
