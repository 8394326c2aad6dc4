"""The speed of `seaglint sources`.

reading  a 2 GB CSV, beside pandas' chunked reading of its four needed columns
scale    ten times the slicks

The large file is the real harbour file, repeated in time and place.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import seaglint
from benchmarks.common import SHARED, WORK, record_parts
from benchmarks.speed.scan_speed import memory_mb, seconds
from seaglint.simulate.ais import write_ais
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

FILE_BYTES, NEEDED = 2 * 10**9, ["MMSI", "BaseDateTime", "LAT", "LON"]
PANDAS = (
    f"import sys, pandas; sum(map(len, pandas.read_csv(sys.argv[1], usecols={NEEDED}, chunksize=500_000)))"
)


def large_file():
    """Copies of the harbour's hour, for each hour of 1 June 2024, at places from 80° to 20° W."""
    if not (path := WORK / "ais_2_gb.csv").exists():
        source = next((SHARED / "ais").glob("NYHarbor*.csv"))
        hour, rng = pd.read_csv(source, parse_dates=["BaseDateTime"]), np.random.default_rng(0)
        places = [
            (-30.4 + 74, 44.8 - 40.65),
            *zip(rng.uniform(-6, 54, 99), rng.uniform(-15, 10, 99), strict=True),
        ]
        places = places[: FILE_BYTES // (24 * source.stat().st_size) + 1]
        copies = pd.concat(
            hour.assign(
                MMSI=hour.MMSI % 10**6 + 10**6 * (201 + n),
                LON=(hour.LON + east).round(5),
                LAT=(hour.LAT + north).round(5),
            )
            for n, (east, north) in enumerate(places)
        ).sort_values("BaseDateTime", kind="stable")
        header, _, text = copies.to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%S").partition("\n")
        with path.open("w") as file:
            file.write(header + "\n")
            file.writelines(text.replace("2020-06-30T00", f"2024-06-01T{h:02}") for h in range(24))
    return path


def run(*command):
    start, peak_mb = time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak_mb = max(peak_mb, memory_mb(process.pid))
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak_mb


def reading():
    """The harbour's 295 vessels lie among the scene's three slicks."""
    path, runs = large_file(), []
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        write_scene(scene := Path(folder, "scene.zip"), ["oil", "plain_sea"] * 3)
        slicks = len(seaglint.scan(None, scene, maps := Path(folder, "maps"), land="none").slicks)
        for number in range(3):
            own = shutil.copytree(maps, Path(folder, str(number)))
            (bare_s, _), (own_s, peak_mb) = (
                run("-c", PANDAS, path),
                run("-m", "seaglint", "sources", own, "--ais", path),
            )
            runs.append(
                {"pandas_s": bare_s, "sources_s": own_s, "ratio": own_s / bare_s, "memory_mb": peak_mb}
            )
    return {
        "gb": path.stat().st_size / 1e9,
        "slicks": slicks,
        **sorted(runs, key=lambda one: one["ratio"])[1],
    }


def scale():
    """Three and thirty scenes of three slicks, with one file of simulated AIS for each set."""
    result = {}
    with tempfile.TemporaryDirectory(dir=WORK) as top:
        for count in (3, 30):
            swaths = [Swath(day=date(2024, 6, 1) + timedelta(days=n)) for n in range(count)]
            folder = Path(top, str(count))
            truths = [
                write_scene(folder / f"in/{n}.zip", ["oil", "plain_sea"] * 3, swath=one)
                for n, one in enumerate(swaths)
            ]
            write_ais(folder / "ais.csv", zip(swaths, truths, strict=True))
            slicks = len(seaglint.scan(None, folder / "in", folder / "maps", land="none").slicks)
            ais, copies = (
                folder / "ais.csv",
                [shutil.copytree(folder / "maps", folder / str(n)) for n in range(3)],
            )
            result[slicks] = {
                "command_s": run("-m", "seaglint", "sources", copies[0], "--ais", ais)[0],
                "call_s": min(seconds(partial(seaglint.sources, maps, ais)) for maps in copies[1:]),
            }
    few, many = result.values()
    return {"by_slicks": result, "ratios": {name: many[name] / few[name] for name in few}}


if __name__ == "__main__":
    record_parts("sources_speed", {"reading": reading, "scale": scale})
