"""Time a full IW scene against the bare reading of its zipped band.

    python -m benchmarks.speed.scan_speed [--parts speed films] [--model MODEL]

speed  a sea with 40 planted chips, from process start to the last output; also in fp32
films  the same for a sea that is films from edge to edge

The scenes are a real product's metadata filled with a synthetic sea, made once under benchmarks/work/.
Writes benchmarks/results/scan_<part>.json, and exits with 1 if a target is missed.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import cycle, product
from pathlib import Path

import psutil
import rasterio
from rasterio.windows import Window

from benchmarks.common import CSIRO, SHARED, WORK, record
from seaglint.runtime.openvino.network import has_bf16

STRIP_ROWS = 80
BF16_RATIO, F32_RATIO, FILMS_RATIO, MEMORY_MB = 2.5, 3, 4, 1500


def made_scene(name, films=False):
    path = WORK / f"{name}.zip"
    # The truth is written last, so it marks a whole scene.
    if not path.with_suffix(".truth.geojson").exists():
        sys.path.insert(0, str(SHARED / "tools"))
        import make_scene

        def edge_to_edge(scene, args):
            rows = [row for row in csv.DictReader(args.csv.open()) if row["label"] == "biological_slicks"]
            size = round(args.chip_km * 1000 / scene.spacing)
            corners = product(*(range(0, side - size, size) for side in (scene.height, scene.width)))
            return [
                make_scene.Chip(
                    row["path"], row["label"], *corner, size, make_scene.modulation(CSIRO / row["path"])
                )
                for corner, row in zip(corners, cycle(rows))
            ]

        apart, make_scene.place = make_scene.place, edge_to_edge if films else make_scene.place
        base = next(SHARED.glob("scenes/grd/*_0000.SAFE.zip"))
        sys.argv[1:] = map(str, (base, CSIRO / "ocean-test.csv", path, "--co-only", "--chips", 40))
        make_scene.main()
        make_scene.place = apart
    return path


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bare_read(scene):
    with zipfile.ZipFile(scene) as archive:
        (band,) = (name for name in archive.namelist() if name.endswith(".tiff"))
    with rasterio.Env(GDAL_CACHEMAX=8 * 2**20), rasterio.open(f"/vsizip/{scene}/{band}") as tiff:
        for top in range(0, tiff.height, STRIP_ROWS):
            tiff.read(1, window=Window(0, top, tiff.width, min(STRIP_ROWS, tiff.height - top)))


def memory_mb(pid):
    """What a process and its children hold now, or the most that it alone has held, if that is more."""
    try:
        process = psutil.Process(pid)
        now = sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    except (psutil.Error, OSError, IndexError):
        return 0
    return max(now, peak) / 1e6


def time_scan(scene, model, *options, **environment):
    with tempfile.TemporaryDirectory(dir=WORK) as out:
        command = [sys.executable, "-m", "seaglint", "scan", scene, "--out", out, *options]
        environment = {**os.environ, "SEAGLINT_FEATURE_CACHE": "", **environment}
        start, peak_mb = time.perf_counter(), 0
        process = subprocess.Popen(
            command + ["--model", model] * bool(model), stdout=subprocess.DEVNULL, env=environment
        )
        while process.poll() is None:
            peak_mb = max(peak_mb, memory_mb(process.pid))
            time.sleep(0.1)
        scan_s = time.perf_counter() - start
        if process.returncode or not peak_mb:
            raise SystemExit("The scan failed, or its memory could not be read from /proc.")
        counts = json.loads(next(Path(out).glob("*/scan.json")).read_text())["counts"]
    if not counts["slicks"] + counts["lookalikes"]:
        raise SystemExit("The scan found no dark feature, so its time says nothing.")
    shown = {name: counts[name] for name in ("tiles", "screened", "slicks", "lookalikes")}
    return {"scan_s": scan_s, "memory_mb": peak_mb, **shown}


def with_ratio(scene, model, repeats, *options, **environment):
    """The median pair. The reading comes first, so both find the file in memory."""
    runs = []
    for _ in range(repeats):
        bare_s, run = seconds(lambda: bare_read(scene)), time_scan(scene, model, *options, **environment)
        runs.append({"bare_read_s": bare_s, **run, "ratio": run["scan_s"] / bare_s})
    middle = statistics.median_low(run["ratio"] for run in runs)
    return next(run for run in runs if run["ratio"] == middle)


def speed(model, repeats):
    scene = made_scene("iw_40_chips")
    bare_read(scene)
    result = with_ratio(scene, model, repeats)
    result["in_fp32"] = with_ratio(scene, model, 1, SEAGLINT_PRECISION="f32")
    result["all_views"] = with_ratio(scene, model, 1, "--all-views")
    fast = (
        result["ratio"] <= (BF16_RATIO if has_bf16() else F32_RATIO)
        and result["in_fp32"]["ratio"] <= F32_RATIO
    )
    return result | {"targets_met": fast and result["memory_mb"] < MEMORY_MB}


def films(model, _):
    result = with_ratio(made_scene("iw_films", films=True), model, 1)
    return result | {"targets_met": result["ratio"] <= FILMS_RATIO}


def main():
    parts = {part.__name__: part for part in (speed, films)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--model", help="a model's folder; by default the starter")
    parser.add_argument("--repeats", type=int, default=3, help="of the default scan, whose median is taken")
    args = parser.parse_args()
    results = {name: parts[name](args.model, args.repeats) for name in args.parts}
    for name, result in results.items():
        record(f"scan_{name}", result)
    sys.exit(not all(result.get("targets_met", True) for result in results.values()))


if __name__ == "__main__":
    main()
