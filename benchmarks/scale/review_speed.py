"""What review and one more scan cost, in two archives: `python -m benchmarks.scale.review_speed [SCANS]`.

Each is one scan of a simulated sea of 80 by 60 km, under 10 or 1,000 names, with 10 slicks in each. All have
one time, so every next slick lies in another scene, which is the slowest case. The exports are rewritten
in the background while verdicts are given, as in use. Needs chromium on PATH.
"""

import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np
import rasterio
from playwright.sync_api import sync_playwright
from rasterio.transform import from_origin

import seaglint
from benchmarks.common import WORK, record
from seaglint.archive.archive import Archive
from seaglint.archive.results import read_result, write_result
from seaglint.exports.refresh import refresh
from seaglint.readers.find_scenes import scene_at
from seaglint.scanning.batch import Batch, ScanJob
from seaglint.scanning.scanner import Scanned
from seaglint.simulate.slicks import simulate_slick

FOLDER, SLICKS_A_SCAN, VERDICTS, MORE_SCANS = WORK / "review", 10, 30, 9
GIVE_A_VERDICT = """async () => {
    const [start, before, drawn] = [performance.now(), document.body.dataset.drawn, Promise.withResolvers()];
    new MutationObserver(drawn.resolve).observe(document.body, { attributeFilter: ["data-drawn"] });
    act("c");
    await drawn.promise;
    const next = performance.now() - start;
    await turns;
    if (document.body.dataset.drawn === before) throw new Error(byId("status").textContent);
    const requests = performance.getEntriesByType("resource");
    const request = requests.findLast(({ name }) => name.includes("/verdict"));
    performance.clearResourceTimings();
    return [request.duration / 1000, next / 1000];
}"""


def one_scan():
    rng = np.random.default_rng(0)
    power = rng.gamma(20, 0.0316 / 20, (1200, 1600)).astype(np.float32)
    for top, left in product(range(0, 1200, 400), range(0, 1600, 400)):
        power[top : top + 400, left : left + 400] *= simulate_slick(rng, 400).damping
    FOLDER.mkdir(parents=True)
    place = ("EPSG:32626", from_origin(400_000, 5_000_000, 50, 50), "float32")
    with rasterio.open(FOLDER / "sea.tif", "w", "GTiff", 1600, 1200, 1, *place) as out:
        out.write(power, 1)
    (scan,) = seaglint.scan(None, FOLDER / "sea.tif", FOLDER / "one", land="none", time="2024-06-01T08:15")
    return Scanned(read_result(scan.folder), (scan.folder / "pixels.tif").read_bytes())


def renamed(scanned, name):
    result = scanned.result
    found = islice(cycle(result.findings.slicks), SLICKS_A_SCAN)
    slicks = tuple(replace(slick, id=f"{name}_s{index}") for index, slick in enumerate(found))
    source = result.record.input.model_copy(update={"checksum": name, "path": name})
    own = result.record.model_copy(update={"scene": name, "input": source})
    return replace(
        scanned, result=replace(result, record=own, findings=replace(result.findings, dark_features=slicks))
    )


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def in_a_browser(maps, page):
    started, command = time.perf_counter(), [sys.executable, "-m", "seaglint", "review", maps, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, listening = server.stdout.readline().strip(), time.perf_counter()
            page.goto(address)
            page.wait_for_function("() => document.body.dataset.drawn")
            opened = time.perf_counter()
            stored, following = zip(
                *((time.sleep(1), page.evaluate(GIVE_A_VERDICT))[1] for _ in range(VERDICTS)), strict=True
            )
        finally:
            server.terminate()
    assert (maps / "slicks.csv").read_text().count(",confirmed,") == VERDICTS
    return {
        "command_to_address_s": listening - started,
        "address_to_first_slick_s": opened - listening,
        "store_verdict_s": statistics.median(stored),
        "store_verdict_slowest_s": max(stored),
        "next_slick_s": statistics.median(following),
    }


def storing(maps, scanned):
    """One more scan with its own exports, and apart from that the folder-wide lists."""
    batch, scans, lists = Batch(None, Archive(maps), False), [], []
    for number in range(MORE_SCANS):
        more = renamed(scanned, name := f"more{number}")
        job = ScanJob(scene_at(FOLDER / "sea.tif"), more.result.record, name, True, time.time())
        scans.append(timed(batch.store, job, more))
        lists.append(timed(lambda: refresh(Archive(maps))))
    return {"store_scan_s": statistics.median(scans), "rewrite_lists_s": statistics.median(lists)}


def measure(scanned, scans, page):
    maps = FOLDER / f"maps{scans}"
    for name in (f"sea{number:04}" for number in range(scans)):
        write_result(maps / name, renamed(scanned, name).result, scanned.pixels)
    assert not refresh(Archive(maps))
    size = {
        "scans": scans,
        "slicks": scans * SLICKS_A_SCAN,
        "slicks_mb": (maps / "slicks.geojson").stat().st_size / 1e6,
    }
    return size | in_a_browser(maps, page) | storing(maps, scanned)


shutil.rmtree(FOLDER, ignore_errors=True)
scanned, many = one_scan(), int(sys.argv[1]) if sys.argv[1:] else 1000
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    tab = browser.new_page(viewport={"width": 1400, "height": 900})
    small, large = (measure(scanned, scans, tab) for scans in (10, many))
ratios = {
    f"{name}_ratio": large[f"{name}_s"] / small[f"{name}_s"] for name in ("store_verdict", "store_scan")
}
record("review_speed", {"small": small, "large": large, **ratios})
