"""Time the reading of a zipped IW product into a Scene against a bare rasterio read of its band."""

import statistics
import sys
import time
from pathlib import Path

from benchmarks.common import record
from benchmarks.speed.scan_speed import bare_read, made_scene
from seaglint.scenes.read import read_scene

REPEATS = 3


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main():
    """Ours includes multilooking, radiometry, land and tiles. The land mask's process loads once, untimed."""
    scene = Path(sys.argv[1]) if sys.argv[1:] else made_scene("iw_40_chips")
    read_scene(scene, 12, 224)
    runs = [
        (timed(lambda: bare_read(scene)), timed(lambda: read_scene(scene, 12, 224))) for _ in range(REPEATS)
    ]
    result = {}
    for index, clock in enumerate(("wall", "cpu")):
        bare_s, read_s = (statistics.median(run[side][index] for run in runs) for side in (0, 1))
        result[clock] = {"bare_read_s": bare_s, "read_s": read_s, "ratio": read_s / bare_s}
    record("read_speed", result)


if __name__ == "__main__":
    main()
