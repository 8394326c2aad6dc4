import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["scene_fixtures", "maps_fixtures", "catalogue_fixtures", "trail_fixtures"]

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


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's caches of compiled networks and features."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLINT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("SEAGLINT_FEATURE_CACHE", raising=False)
        yield


@pytest.fixture(scope="session")
def tiny():
    """Recipe values for a tiny backbone with random weights."""
    return {"backbone": "test_resnet", "weights": "random", "size": 64, "copies": 40}


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Simulated class folders: train/ with three classes, and test/ with those and unknown/."""
    from seaglint.simulate.chips import write_chips

    folder, classes = tmp_path_factory.mktemp("simulated"), ("oil", "plain_sea", "wind_farms")
    write_chips(folder / "train", 40, classes=classes, size_px=96, seed=1)
    write_chips(folder / "test", 10, unknown=8, classes=classes, size_px=96, seed=2)
    return folder


@pytest.fixture(scope="session")
def tiny_folder(simulated, tiny, tmp_path_factory):
    import seaglint

    folder = tmp_path_factory.mktemp("models") / "tiny"
    seaglint.train(simulated / "train", folder, tile_km=12, background="plain_sea", views=2, **tiny)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tiny_folder):
    import seaglint

    return seaglint.load(tiny_folder)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process. Gives its exit code, standard output and standard error."""
    from seaglint.cli.app import main
    from seaglint.progress import log

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["seaglint", *map(str, arguments)])
        kept = log.handlers, log.propagate, log.level
        try:
            with pytest.raises(SystemExit) as stop:
                main()
        finally:
            log.handlers, log.propagate = kept[:2]
            log.setLevel(kept[2])
        return (stop.value.code, *capsys.readouterr())

    return run
