"""Time and peak memory of `predict`, `train` and `audit` at ten times the chips.

    python -m benchmarks.scale.chips_scale [CHIPS]

Each figure is of the real command in a process of its own, from start to exit, with its peak resident memory
as the kernel counts it. `predict` gets one flat folder of CHIPS (5,000) files and one of ten times as many;
`train` and `audit` get tables of a fifth of those. The small run of `predict` is made before and after the
large one, and averaged. A run on a few chips gives each command's start-up, which `growth` leaves out.

The chips are simulated, 64 px, and all distinct: a few hundred scenes, each chip with speckle of its own. The
backbone is tiny and random, so that what grows is Seaglint's own work.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import WORK, record
from seaglint.simulate.chips import CLASSES, modulation, sea

SIZE_PX, SCENES, FEW = 64, 400, 40
TINY = ["--backbone", "test_resnet", "--weights", "random", "--size", SIZE_PX]


def write_chips(folder, counts):
    """A folder for each of `counts`, with the first so many chips."""
    rng = np.random.default_rng(0)
    kinds = (CLASSES[number % len(CLASSES)] for number in range(min(SCENES, max(counts))))
    scenes = [np.sqrt(modulation(kind, rng, SIZE_PX) * sea(rng, SIZE_PX)) for kind in kinds]
    scenes = [scene * (80 / np.median(scene)) for scene in scenes]
    for count in counts:
        (folder / str(count)).mkdir()
    for number in range(max(counts)):
        speckle = 1 + 0.1 * rng.standard_normal((SIZE_PX, SIZE_PX), np.float32)
        grey = (scenes[number % SCENES] * speckle).clip(1, 255).astype(np.uint8)
        first, *others = (folder / f"{count}/{number:06d}.png" for count in counts if number < count)
        Image.fromarray(grey).save(first, compress_level=0)
        for other in others:
            other.hardlink_to(first)


def labelled(folder, count):
    rows = (f"{number:06d}.png,{CLASSES[number % len(CLASSES)]}" for number in range(count))
    (folder / f"{count}.csv").write_text("\n".join(["path,label", *rows]))
    return folder / f"{count}.csv"


def run(*arguments):
    """Seconds, peak megabytes and CPU seconds."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "seaglint", *map(str, arguments), "--overwrite"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(command)}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return np.array([time.perf_counter() - began, peak_mb, usage.ru_utime + usage.ru_stime])


def compared(chips, start_up, small, large):
    return {
        "chips": [chips, 10 * chips],
        "seconds": [small[0], large[0]],
        "cpu_seconds": [small[2], large[2]],
        "peak_mb": [small[1], large[1]],
        "start_up_seconds": start_up[0],
        "time_ratio": large[0] / small[0],
        "memory_ratio": large[1] / small[1],
        "growth": (large[0] - start_up[0]) / (small[0] - start_up[0]),
    }


def measure(folder, chips):
    write_chips(folder, {FEW, chips, 10 * chips})
    every, model, rows = folder / str(10 * chips), folder / "model", folder / "rows.csv"

    def predict(count):
        cost = run("predict", folder / str(count), "--model", model, "--out", rows)
        with rows.open() as table:
            assert sum(bool(row["label"]) for row in csv.DictReader(table)) == count
        return cost

    # This also compiles the network, which no later run has to.
    run("train", labelled(every, 10 * FEW), *TINY, "--copies", 0, "--out", model)
    start_up, before, large, after = map(predict, (FEW, chips, 10 * chips, chips))
    result = {"predict": compared(chips, start_up, (before + after) / 2, large)}
    for command in ("train", "audit"):
        tables = [labelled(every, count) for count in (FEW, chips // 5, 2 * chips)]
        costs = [run(command, table, *TINY, "--out", folder / command) for table in tables]
        result[command] = compared(chips // 5, *costs)
    return result


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        record("chips_scale", measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5000))
