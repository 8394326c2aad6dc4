"""The time and memory of `seaglint summarise` on 100 and on 1,000 simulated scans.

    python -m benchmarks.scale.summarise_scale [--scans 100]

Each scan is a degree square with 100 tiles and 10 slicks; they lie along four tracks, one a day. The command
runs in a process of its own. The memory is that process's peak: the land mask, which is the same for any
archive, is in another. Writes benchmarks/results/summarise_scale.json, and exits with 1 if the larger archive
takes over 11 times the time or 1.5 times the memory. Another --scans only checks the script.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import shapely

from benchmarks.common import HERE, record

sys.path.insert(0, str(HERE.parent / "tests/fixtures"))
from simulated_archive import write_scan

STATES = ["plain_sea"] * 12 + ["rain", "unknown", "calm"]
RUN = """
import json, resource, sys, seaglint
summary = seaglint.summarise(sys.argv[2:], sys.argv[1])
counts = {name: sum(period[name] for period in summary.periods) for name in ("passes", "slicks")}
print(json.dumps({**counts, "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))
"""


def write_day(folder, day, rng):
    west, south = 10 + 7 * (day % 4), 555 + rng.integers(8)
    cells = {
        cell: str(rng.choice(STATES)) for cell in product(range(west, west + 10), range(south, south + 10))
    }
    starts = (rng.uniform(1, 9, (10, 2)) + np.array([west, south])) / 10
    slicks = [
        shapely.LineString(start + rng.normal(0, 0.008, (12, 2)).cumsum(0)).buffer(0.002) for start in starts
    ]
    write_scan(folder / f"day{day}", f"{np.datetime64('2022-01-01') + day}T06:00:00Z", cells, slicks)


def measure(out, *maps):
    start = time.perf_counter()
    result = subprocess.run([sys.executable, "-c", RUN, out, *maps], check=True, stdout=subprocess.PIPE)
    return {**json.loads(result.stdout), "seconds": time.perf_counter() - start}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--scans", type=int, default=100)
    scans, rng = parser.parse_args().scans, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for day in range(10 * scans):
            write_day(folder / ("first" if day < scans else "rest"), day, rng)
        small = measure(folder / "small", folder / "first")
        large = measure(folder / "large", folder / "first", folder / "rest")
    ratios = {f"{key}_ratio": large[key] / small[key] for key in ("seconds", "peak_mb")}
    result = {"small": small, "large": large, **ratios}
    record("summarise_scale", result) if scans == 100 else print(result)
    return ratios["seconds_ratio"] > 11 or ratios["peak_mb_ratio"] > 1.5


if __name__ == "__main__":
    sys.exit(main())
