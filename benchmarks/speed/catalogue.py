"""Scanning from a STAC catalogue on loopback, and the monitor under failures.

    python -m benchmarks.speed.catalogue [whole_scene] [small_area] [failures]

whole_scene  a full IW scene with 50 ms added to each request, beside its zip and its COG on disk
small_area   the bytes sent for boxes of 20 km, beside the blocks under each and its margin of one tile
failures     50 small passes, with a fifth of all requests failing and the monitor killed five times

The servers run on the same cores as the scans. No live catalogue is contacted.
"""

import csv
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil
import rasterio

import seaglint
from benchmarks.common import HERE, WORK, record_parts
from benchmarks.speed.scan_speed import made_scene
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

sys.path.insert(0, str(HERE.parent / "tests/fixtures"))
from local_catalogue import LocalCatalogue, Product

PASSES, KILLS, FAILING_SHARE, DELAY_S = 50, 5, 0.2, 0.05
SEAGLINT = sys.executable, "-m", "seaglint"


@cache
def full_product():
    return Product.of(made_scene("iw_40_chips"), WORK / "iw_40_chips_cog")


def as_folder(product, folder):
    names = {"band": "measurement/vv.tiff", "product": "annotation/vv.xml", "manifest": "manifest.safe"}
    for kind, file in product.files.items():
        path = folder / names.get(kind, f"annotation/calibration/{kind}-vv.xml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(file)
    return folder


def whole_scene(folder, catalogue):
    product = full_product()
    catalogue.add(product)
    catalogue.publish().delay_s = DELAY_S
    area = ",".join(map(str, product.footprint.buffer(0.1).bounds))
    sources = {
        "zip": [made_scene("iw_40_chips")],
        "cog": [as_folder(product, folder / "cog.SAFE")],
        "catalogue": ["--area", area, "--from", "2022-01-01", "--catalogue", catalogue.url],
    }
    seconds, slicks = {name: [] for name in sources}, {}
    for _ in range(3):
        for name, arguments in sources.items():
            shutil.rmtree(out := folder / "maps", ignore_errors=True)
            start = time.perf_counter()
            subprocess.run([*SEAGLINT, "scan", *arguments, "--out", out], check=True, capture_output=True)
            seconds[name].append(time.perf_counter() - start)
            found = json.loads((out / "slicks.geojson").read_text())["features"]
            slicks[name] = [(one["geometry"], one["properties"]["grade"]) for one in found]
    medians = {name: statistics.median(own) for name, own in seconds.items()}
    return {
        "seconds": medians,
        "ratio_to_zip": medians["catalogue"] / medians["zip"],
        "ratio_to_cog": medians["catalogue"] / medians["cog"],
        "slicks": len(slicks["zip"]),
        "same_slicks": slicks["catalogue"] == slicks["zip"],
    }


def small_area(folder, catalogue):
    product, rng, rows = full_product(), np.random.default_rng(0), []
    catalogue.add(product)
    catalogue.publish()
    grid, size = product.about.grid, np.array([product.about.lines, product.about.pixels])
    for _ in range(8):
        lon, lat = map(float, grid.lonlat(*rng.uniform(0.1, 0.9, 2) * size))
        west, south, east, north = box = lon - 0.09, lat - 0.09, lon + 0.09, lat + 0.09
        corners = np.array(grid.locate([west, west, east, east], [south, north, south, north]))
        first, last = (
            np.clip(at, 0, size - 1).astype(int) // 1024
            for at in (corners.min(1) - 1200, corners.max(1) + 1200)
        )
        with rasterio.open(product.files["band"]) as tiff:
            blocks = np.ndindex(*last + 1 - first)
            needed = sum(tiff.block_size(1, *map(int, first + block)) for block in blocks)
        catalogue.sent_bytes.clear()
        (result,) = seaglint.scan(area=box, start="2022-01-01", catalogue=catalogue.url)
        sent = catalogue.sent_bytes
        ratios = {"pixels": sent["band"] / needed, "with_xml": sent.total() / needed}
        rows.append({"slicks": len(result.slicks), "blocks_mb": needed / 1e6, **ratios})
    return {"boxes": rows, "band_mb": product.files["band"].stat().st_size / 1e6}


def failures(folder, catalogue):
    products = []
    for seed in range(5):
        write_scene(folder / f"{seed}.zip", ["oil"], swath=Swath(lines=900, pixels=900), seed=seed)
        products.append(Product.of(folder / f"{seed}.zip", folder / str(seed), blocksize=256))
    today = datetime.now(UTC).replace(microsecond=0)
    names = [catalogue.add(products[n % 5], today - timedelta(hours=3 * n + 1))["id"] for n in range(PASSES)]
    catalogue.publish().fail_at_random(FAILING_SHARE)
    catalogue.page_items, out, rng = 10, folder / "maps", random.Random(0)
    command = [*SEAGLINT, "monitor", "--area=-31,44,-29,46", "--catalogue", catalogue.url, "--out", out]
    command += ["--every", "1s", "--notify", catalogue.webhook, "--no-daily"]
    stored, memory_mb = {name: set() for name in names}, {}

    def scanned():
        for name in names:
            if (file := out / name / "result.zip").exists():
                stored[name].add(file.stat().st_mtime_ns)
        return sum(map(bool, stored.values()))

    # The kills come early, so that the last process lives long enough to show its memory.
    for kill in range(KILLS):
        process, before = (
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
            scanned(),
        )
        hooks = len(catalogue.hooks)
        # Every other kill falls just after a message has arrived, when it is not yet recorded as sent.
        while len(catalogue.hooks) == hooks if kill % 2 else scanned() == before:
            time.sleep(0.0005)
        time.sleep(0 if kill % 2 else rng.uniform(0, 1))
        process.kill()
        process.wait()
    with (log := folder / "log").open("w") as said:
        process = subprocess.Popen(command, stdout=said, stderr=subprocess.DEVNULL)
    while not (scanned() == PASSES and log.read_text().endswith("0 waiting.\n")):
        memory_mb[scanned()] = psutil.Process(process.pid).memory_info().rss / 1e6
        time.sleep(0.2)
    process.terminate()
    process.wait()
    slicks = {row["slick_id"] for row in csv.DictReader((out / "slicks.csv").open())}
    told = Counter(re.search(r"slick_id: (\S+)", hook["message"])[1] for hook in catalogue.hooks)
    return {
        "passes_scanned_once": sum(len(times) == 1 for times in stored.values()),
        "folders": len(list(out.glob("*/result.zip"))),
        "slicks": len(slicks),
        "told": len(slicks & told.keys()),
        "repeated": told.total() - len(told),
        "memory_mb_by_passes": {
            n: np.median([mb for at, mb in memory_mb.items() if n - 10 < at <= n]) for n in (20, 30, 40, 50)
        },
    }


def with_a_catalogue(part):
    with tempfile.TemporaryDirectory(dir=WORK) as folder, closing(LocalCatalogue(folder)) as catalogue:
        return part(Path(folder), catalogue)


if __name__ == "__main__":
    parts = (whole_scene, small_area, failures)
    record_parts("catalogue", {part.__name__: partial(with_a_catalogue, part) for part in parts})
