import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real chips and scenes, which is not part of the repository."""
    folder = Path(os.environ.get("SEAGLINT_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared or $SEAGLINT_SHARED")
    return folder.resolve()


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A browser tab that fails the test on a script error, a dialog or any request beyond the page."""
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda r: r.url.startswith(("http", "ws")) and faults.append(r.url))
    yield tab
    tab.close()
    assert not faults
