"""How fast the review page opens and moves on: `python benchmarks/review_speed.py [SCANS]`.

The archive is one scan of a simulated sea of an IW scene's size, under 1,000 names, with 10 slicks in each.
All have one time, so every next slick lies in another scene, which is the slowest case. The maps are
rewritten in the background throughout, as in use. Needs chromium on PATH.
"""

import hashlib
import json
import shutil
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice, product

import numpy as np
import rasterio
from common import WORK, record
from playwright.sync_api import sync_playwright
from rasterio.transform import from_origin

import seaglint
from seaglint.maps.geojson import write_features
from seaglint.scanning.index import write_index
from seaglint.scanning.record import read_record, write_record
from seaglint.simulate.slicks import simulate_slick

FOLDER, SLICKS_A_SCAN, VERDICTS = WORK / "review", 10, 30
MOVE_ON = """async () => {
    const [start, before] = [performance.now(), document.body.dataset.shown];
    act("c");
    await turns;
    await new Promise(requestAnimationFrame);
    if (document.body.dataset.shown === before) throw new Error(byId("status").textContent);
    return (performance.now() - start) / 1000;
}"""


def one_scan():
    if not (FOLDER / "one/sea/scan.json").exists():
        rng = np.random.default_rng(0)
        power = rng.gamma(20, 0.0316 / 20, (3500, 4900)).astype(np.float32)
        for top, left in product((300, 1500, 2700), (300, 1500, 2700, 3900)):
            power[top : top + 400, left : left + 400] *= simulate_slick(rng, 400).damping
        FOLDER.mkdir(parents=True, exist_ok=True)
        place = ("EPSG:32626", from_origin(400_000, 5_000_000, 50, 50), "float32")
        with rasterio.open(FOLDER / "sea.tif", "w", "GTiff", 4900, 3500, 1, *place) as out:
            out.write(power, 1)
        seaglint.scan(None, FOLDER / "sea.tif", FOLDER / "one", land="none", time="2024-06-01T08:15")
    return FOLDER / "one/sea"


def archive(source, scans):
    shutil.rmtree(maps := FOLDER / "maps", ignore_errors=True)
    first, checksums = read_record(source), json.loads((source / ".seaglint.json").read_text())
    found = json.loads((source / "slicks.geojson").read_text())["features"]
    for name in (f"sea{number:04}" for number in range(scans)):
        (folder := maps / name).mkdir(parents=True)
        for file in first.files.keys() - {"slicks.geojson"}:
            (folder / file).hardlink_to(source / file)
        slicks = [
            {**one, "properties": one["properties"] | {"slick_id": f"{name}_s{index}", "scene": name}}
            for index, one in enumerate(islice(cycle(found), SLICKS_A_SCAN))
        ]
        write_features(folder / "slicks.geojson", slicks)
        own = {"scene": name, "input": first.input.model_copy(update={"checksum": name})}
        write_record(folder, first.model_copy(update=own))
        for file in ("slicks.geojson", "scan.json"):
            checksums["scan.json"][file] = hashlib.sha256((folder / file).read_bytes()).hexdigest()
        (folder / ".seaglint.json").write_text(json.dumps(checksums))
    write_index(maps, [])
    return maps


def spread(seconds):
    return {"median": statistics.median(seconds), "slowest": max(seconds)}


scans = int(sys.argv[1]) if sys.argv[1:] else 1000
maps = archive(one_scan(), scans)
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    started = time.perf_counter()
    command = [sys.executable, "-m", "seaglint", "review", maps, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, listening = server.stdout.readline().strip(), time.perf_counter()
            page.goto(address)
            page.wait_for_function("() => document.body.dataset.shown")
            opened = time.perf_counter()
            seconds = {}
            for pause_s in (1, 0):
                seconds[pause_s] = [(time.sleep(pause_s), page.evaluate(MOVE_ON))[1] for _ in range(VERDICTS)]
        finally:
            stopping = time.perf_counter()
            server.terminate()
    stopped = time.perf_counter()
assert (maps / "slicks.csv").read_text().count(",confirmed,") == 2 * VERDICTS
result = {
    "scans": scans,
    "slicks": scans * SLICKS_A_SCAN,
    "command_to_address_s": listening - started,
    "address_to_first_slick_s": opened - listening,
    "next_slick_s": spread(seconds[1]),
    "next_slick_with_no_pause_s": spread(seconds[0]),
    "maps_caught_up_after_s": stopped - stopping,
}
record("review_speed", result)
