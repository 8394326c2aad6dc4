"""Leads on the review page, the report and the notice."""

from planted_maps import Server
from playwright.sync_api import expect
from review_tabs import click, press, settled
from trail_fixtures import FAR, NAME, SOURCE, write_ais

import seaglint


def test_an_analyst_sees_a_lead_with_its_track_and_accepts_or_rejects_it(
    trail, tmp_path, browser, faults, page
):
    maps, slick_id = trail
    seaglint.sources(maps, write_ais(tmp_path / "ais.csv", SOURCE, FAR))
    with Server(maps, "--reviewer", "Ada") as server:
        tab = server.open(browser, faults)
        assert settled(tab) == slick_id and f"{NAME} (100000001) strong lead" in tab.inner_text("#leads")
        assert tab.locator("path.lead").count() == 2
        click(tab, "#leads button:text('Reject')")
        assert tab.locator("path.lead").count() == 0
        press(tab, "z")
        assert click(tab, "#leads button:text('Accept')") == slick_id
        expect(tab.locator("#leads")).to_contain_text("accepted by Ada")
        press(tab, "c")
        expect(tab.locator("#status")).to_contain_text("Saved")
        tab.close()
    seaglint.review(maps, {})
    page.goto((maps / "trail/report.html").as_uri() + f"#notice={slick_id}")
    expect(page.locator("#sheet .leads")).to_contain_text("accepted by Ada")
    assert "no proof" in page.inner_text("#sheet") and NAME in page.text_content("#slicks")
