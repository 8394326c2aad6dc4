"""Time a full IW scene against the two things that a scan cannot do without: inflating it, and the network.

    python benchmarks/scan_speed.py [--read-only] [--model MODEL]

The scene is a real product's metadata filled with a synthetic sea, made once under benchmarks/work/.
Writes benchmarks/results/scan_speed.json (scan_read_speed.json with --read-only), and exits with 1 if a
target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from common import SHARED, WORK, record
from rasterio.windows import Window

from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import open_band, read_scene

BATCH, STRIP_ROWS = 16, 80
READ_RATIO, SCAN_RATIO, SCAN_ALLOWANCE_S, MEMORY_MB = 1.6, 1.3, 5, 2000


def full_scene():
    path = WORK / "full_iw.zip"
    # The truth is written last, so it marks a whole scene.
    if not path.with_suffix(".truth.geojson").exists():
        base, chips = next(SHARED.glob("scenes/grd/*_0000.SAFE.zip")), SHARED / "data/csiro/ocean-test.csv"
        tool = [sys.executable, SHARED / "tools/make_scene.py", base, chips, path]
        subprocess.run([*tool, "--co-only", "--chip-km", "12"], check=True)
    return path


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bare_read(dataset):
    with rasterio.Env(GDAL_CACHEMAX=8 * 2**20), rasterio.open(dataset) as tiff:
        for top in range(0, tiff.height, STRIP_ROWS):
            tiff.read(1, window=Window(0, top, tiff.width, min(STRIP_ROWS, tiff.height - top)))


def time_reading(scene, repeats):
    """Ours includes parsing the XML and laying the tiles; the land mask counts in the whole scan."""
    options = SceneOptions(land="none")
    dataset = open_band(scene, options).dataset
    with scene.open("rb") as file:
        while file.read(2**24):
            pass
    pairs = [
        (seconds(lambda: bare_read(dataset)), seconds(lambda: read_scene(scene, 12, 224, options)))
        for _ in range(repeats)
    ]
    bare_s, ours_s = (statistics.median(times) for times in zip(*pairs, strict=True))
    return {"bare_read_s": bare_s, "read_s": ours_s, "read_ratio": ours_s / bare_s}


def peak_mb(pid):
    """The highest resident memory of a process and of each of its children, by process."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = [
            n for task in Path(f"/proc/{pid}/task").glob("*/children") for n in task.read_text().split()
        ]
        peaks = {pid: int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6}
    except (OSError, IndexError):
        return {}
    for child in children:
        peaks |= peak_mb(child)
    return peaks


def time_scan(scene, model):
    with tempfile.TemporaryDirectory(dir=scene.parent) as out:
        program = [sys.executable, "-c", "from seaglint.cli.app import main; main()"]
        start, peaks = time.perf_counter(), {}
        process = subprocess.Popen(
            [*program, "scan", scene, "--out", out, *(["--model", model] if model else [])]
        )
        while process.poll() is None:
            peaks |= peak_mb(process.pid)
            time.sleep(0.1)
        scan_s = time.perf_counter() - start
        if process.returncode or not peaks:
            raise SystemExit("The scan failed, or its memory could not be read from /proc.")
        counts = json.loads(next(Path(out).glob("*/scan.json")).read_text())["counts"]
    return {"scan_s": scan_s, "tiles": counts["judged"], "memory_mb": sum(peaks.values())}


def warm_network(folder):
    """The compiled network. Compiling fills the cache, so the timed scan is a user's second one."""
    from seaglint.model.store.folder import load

    model = load(folder)
    network = model.networks("auto")[0]
    batch = np.random.default_rng(0).standard_normal((BATCH, 1, model.size_px, model.size_px), np.float32)
    network(batch)
    return network, batch


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--read-only", action="store_true", help="time the reading alone, with no model")
    parser.add_argument("--model", help="a model's folder; by default the starter")
    parser.add_argument("--repeats", type=int, default=3, help="of the reading, whose median is taken")
    args = parser.parse_args()

    scene = full_scene()
    result = time_reading(scene, args.repeats)
    met = result["read_ratio"] <= READ_RATIO
    if not args.read_only:
        network, batch = warm_network(args.model)
        result |= time_scan(scene, args.model)
        sizes = np.diff([*range(0, result["tiles"], BATCH), result["tiles"]])
        result["bare_network_s"] = seconds(lambda: [network(batch[:size]) for size in sizes])
        result["allowed_s"] = SCAN_ALLOWANCE_S + SCAN_RATIO * (
            result["bare_read_s"] + result["bare_network_s"]
        )
        met = met and result["scan_s"] <= result["allowed_s"] and result["memory_mb"] < MEMORY_MB
    record("scan_read_speed" if args.read_only else "scan_speed", {**result, "targets_met": met})
    sys.exit(not met)


if __name__ == "__main__":
    main()
