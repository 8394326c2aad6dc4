"""Time `scan --cluster` with two one-core Ray workers against one.

    python -m benchmarks.speed.cluster_speed [--scenes 10] [--rounds 1] [--model MODEL]

A Ray cluster is started on loopback, each node held to one core. The same command scans the
same simulated products of 48 x 72 km, with the starter model and default settings: first on one node, then
on two. Further rounds repeat that on a fresh cluster, and the median ratio counts.

A time is the whole command's, from launch to exit, with the workers' start-up.
The cluster is running and the network compiled beforehand, as for a
user's second job. The command itself is not pinned, so with one worker it has a spare core: that counts
against the ratio. Both runs must give the same tiles.

Writes benchmarks/results/cluster_speed.json, and exits with 1 if the target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import seaglint
from benchmarks.common import WORK, record
from benchmarks.loopback import Loopback
from seaglint.filesystem import cache_folder
from seaglint.simulate.scene import write_scene

TARGET = 1.6


def siblings(core):
    """The hardware threads that share a physical core with `core`."""
    return Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list").read_text().strip()


def time_scan(scenes, model, cluster):
    address, environment = cluster.address, os.environ | cluster.key
    with tempfile.TemporaryDirectory(dir=WORK) as out:
        command = [sys.executable, "-m", "seaglint", "scan", *scenes, "--out", out, "--cluster", address]
        start = time.perf_counter()
        subprocess.run([*command, "--model", model], stdout=subprocess.DEVNULL, env=environment, check=True)
        wall_s = time.perf_counter() - start
        files = sorted(Path(out).glob("*/tiles.geojson"))
        tiles = [tile for file in files for tile in json.loads(file.read_text())["features"]]
    return {"wall_s": wall_s}, tiles


def one_round(scenes, model, cores):
    runs = []
    with closing(Loopback({"SEAGLINT_CACHE": str(cache_folder().resolve())})) as cluster:
        for core in cores:
            cluster.add_node(core)
            runs.append(time_scan(scenes, model, cluster))
    (one, tiles), (two, others) = runs
    return {
        "one_worker": one,
        "two_workers": two,
        "ratio": one["wall_s"] / two["wall_s"],
        "tiles": len(tiles),
        "same_tiles": bool(tiles) and tiles == others,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scenes", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--model", default="starter", help="a model's folder")
    args = parser.parse_args()

    allowed = sorted(os.sched_getaffinity(0))
    apart = [core for core in allowed if siblings(core) != siblings(allowed[0])]
    cores = allowed[0], (apart or allowed[1:])[0]
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        scenes = [Path(folder, f"simulated-{number}.zip") for number in range(args.scenes)]
        for seed, scene in enumerate(scenes):
            write_scene(scene, seed=seed)
        seaglint.predict(args.model, [], device="cpu")  # Compiles.
        rounds = [one_round(scenes, args.model, cores) for _ in range(args.rounds)]
    ratio = statistics.median(one["ratio"] for one in rounds)
    met = ratio >= TARGET and all(one["same_tiles"] for one in rounds)
    setting = {"model": Path(args.model).name, "scenes": args.scenes, "separate_physical_cores": bool(apart)}
    record("cluster_speed", {**setting, "rounds": rounds, "ratio": ratio, "target_met": met})
    sys.exit(not met)


if __name__ == "__main__":
    main()
