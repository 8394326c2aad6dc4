"""Every command, through the command line and through Python, on a small input and on ten times as much.

    python -m benchmarks.scale.commands [COMMAND ...]

The command line is timed from process start. Python is timed in one process that has made the small call
once before, as in a notebook. No embeddings are cached. Each command has a floor, timed on the large input:
what any program would have to do, which is to read the input, or to run the bare networks on its images.

The chips are real, drawn at random from the oil and ocean training tables. The scenes and scans are
simulated. Training makes as many augmented copies as there are chips, so that its work follows its input.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

import seaglint
from benchmarks.common import CSIRO, WORK, bare_seconds, record_parts
from benchmarks.scale.summarise_scale import write_day
from benchmarks.speed.scan_speed import bare_read, seconds
from seaglint.simulate.ais import write_ais
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

CHIPS, SCENES, SCANS, TILES_A_SCENE = 50, 2, 30, 24
TOP = WORK / "commands"
ABLATION = {"backbone": "resnet18.a1_in1k", "size": 64, "epochs": 1, "members": 2, "max_views": 2}


@dataclass
class Job:
    arguments: list
    call: Callable
    floor: str
    floor_seconds: Callable


@cache
def chips(table, count):
    rows = pd.read_csv(CSIRO / f"{table}-train.csv").sample(frac=1, random_state=0)
    # Every class comes in turn, so that even the small table can be trained on.
    rows = rows.iloc[np.argsort(rows.groupby("label").cumcount(), kind="stable")[:count]]
    rows.assign(path=[CSIRO / path for path in rows.path]).to_csv(TOP / f"{table}{count}.csv", index=False)
    return TOP / f"{table}{count}.csv"


@cache
def scenes(count):
    """A folder with `scenes`, their `maps`, their `ais.csv`, and `drawn.csv` with what was planted."""
    folder = TOP / f"scenes{count}"
    swaths = [Swath(day=date(2024, 6, 1) + timedelta(days=n)) for n in range(count)]
    kinds = ["oil", "rain", "wind_farms", "internal_waves"]
    files = [folder / f"scenes/day{n}.zip" for n in range(count)]
    truths = [write_scene(file, kinds, swath=swaths[n], seed=100 + n) for n, file in enumerate(files)]
    write_ais(folder / "ais.csv", zip(swaths, truths, strict=True))
    drawn = [(p.lon, p.lat, p.kind, file.name) for file, own in zip(files, truths, strict=True) for p in own]
    pd.DataFrame(drawn, columns=["lon", "lat", "label", "scene"]).to_csv(folder / "drawn.csv", index=False)
    for file in files:
        os.utime(file, (0, 1e9))  # An inbox waits for a file that has just been written.
    return folder


@cache
def scanned(count):
    seaglint.scan(None, scenes(count) / "scenes", scenes(count) / "maps")
    return scenes(count) / "maps"


@cache
def scans(count):
    rng, folder = np.random.default_rng(1), TOP / f"scans{count}"
    for day in range(count):
        write_day(folder, day, rng)
    seaglint.review(folder, {})
    return folder


@cache
def seconds_an_image():
    """Of DINOv2, and of the segmenter."""
    return np.array([*bare_seconds(seaglint.load(), 128)]) / 128


def networks(images, count=2):
    return images * seconds_an_image()[:count].sum()


def read_scenes(folder):
    return seconds(lambda: [bare_read(file) for file in (folder / "scenes").glob("*.zip")])


def read_scans(maps):
    def read():
        for file in maps.glob("*/result.zip"):
            with zipfile.ZipFile(file) as stored:
                stored.testzip()
        for file in maps.glob("*/*.tif"):
            with rasterio.open(file) as raster:
                raster.read()

    return seconds(read)


def importing(names):
    return seconds(partial(subprocess.run, [sys.executable, "-c", f"import seaglint, {names}"], check=True))


def answering(name, factor, out):
    table, call = chips("oil", CHIPS * factor), getattr(seaglint, name)
    target, outs = (out.with_suffix(".csv"), []) if name == "predict" else (out, [out])
    floor = partial(networks, CHIPS * factor)
    return Job([name, table, "--out", target], partial(call, None, table, *outs), "both networks", floor)


def learning(name, factor, out):
    count = CHIPS * factor
    table, options = chips("ocean", count), {} if name == "audit" else {"copies": count}
    call = partial(getattr(seaglint, name), table, out, **options)
    floor = partial(networks, count * (1 + len(options)), 1)
    return Job([name, table, "--out", out, *flags(options)], call, "DINOv2", floor)


def ablate(name, factor, out):
    train, test = chips("ocean", CHIPS * factor), chips("ocean", CHIPS * factor).with_stem(f"test{factor}")
    rows = pd.read_csv(CSIRO / "ocean-test.csv").sample(CHIPS * factor // 2, random_state=0)
    rows.assign(path=[CSIRO / path for path in rows.path]).to_csv(test, index=False)
    settings = {key: value for key, value in ABLATION.items() if key != "max_views"}
    floor = partial(seconds, partial(seaglint.train, train, recipe="finetune", views=2, **settings))
    arguments = [name, train, test, "--out", out, *flags(ABLATION)]
    return Job(arguments, partial(seaglint.ablate, train, test, out, **ABLATION), "one `train`", floor)


def scanning(name, factor, out):
    folder = scenes(SCENES * factor)
    inputs = folder / "scenes"
    arguments, call = (
        ([name, inputs], partial(seaglint.scan, None, inputs, out))
        if name == "scan"
        else ([name, "--inbox", inputs, "--once"], partial(seaglint.monitor, out, inbox=inputs, once=True))
    )

    def floor():
        return read_scenes(folder) + networks(SCENES * factor * TILES_A_SCENE)

    return Job([*arguments, "--out", out], call, "reading, and both networks on each tile", floor)


def cutting(name, factor, out):
    folder = scenes(SCENES * factor)
    inputs, drawn = folder / "scenes", folder / "drawn.csv"
    arguments = [name, inputs, "--labels", drawn, "--tile-km", 12, "--out", out]
    call = partial(seaglint.cut_chips, inputs, drawn, out, tile_km=12)
    return Job(arguments, call, "reading the scenes", partial(read_scenes, folder))


def sources(name, factor, out):
    ais = scenes(SCENES * factor) / "ais.csv"
    shutil.copytree(scanned(SCENES * factor), out)

    def floor():
        return read_scans(out) + seconds(partial(pd.read_csv, ais))

    return Job([name, out, "--ais", ais], partial(seaglint.sources, out, ais), "reading scans and AIS", floor)


def archived(name, factor, out):
    maps = scans(SCANS * factor)
    if name == "summarise":
        arguments, call = [name, maps, "--out", out], partial(seaglint.summarise, maps, out)
    else:
        shutil.copytree(maps, out)
        arguments = [name, out, "--set", "day0_s0=confirmed"]
        call = partial(seaglint.review, out, {"day0_s0": "confirmed"})
    return Job(arguments, call, "reading the scans", partial(read_scans, maps))


def without_input(name, _, out):
    onnx = out.with_suffix(".onnx")
    arguments, call, libraries = {
        "info": ([], seaglint.info, "openvino"),
        "export": (
            ["starter", "--out", onnx],
            partial(seaglint.export, None, onnx),
            "timm, onnx, onnxruntime",
        ),
        "simulate": (["--out", out], partial(seaglint.simulate_scenes, out), "rasterio, scipy.ndimage"),
        "demo": (["--out", out], partial(seaglint.demo, out), "openvino, rasterio, scipy.ndimage"),
    }[name]
    return Job([name, *arguments], call, f"importing {libraries}", partial(importing, libraries))


JOBS = {
    **dict.fromkeys(("predict", "evaluate", "discover"), answering),
    **dict.fromkeys(("train", "crossvalidate", "audit"), learning),
    **dict.fromkeys(("scan", "monitor"), scanning),
    "ablate": ablate,
    "chips": cutting,
    "sources": sources,
    "summarise": archived,
    "review": archived,
    **dict.fromkeys(("info", "export", "simulate", "demo"), without_input),
}


def flags(options):
    return [word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)]


def measure(name):
    def timed(factor, work):
        with tempfile.TemporaryDirectory(dir=TOP) as folder:
            return work(JOBS[name](name, factor, Path(folder, "out")))

    def command(job):
        words = [sys.executable, "-m", "seaglint", *map(str, job.arguments)]
        start = partial(subprocess.run, words, check=True, capture_output=True)
        return seconds(start)

    if JOBS[name] is without_input:
        floor, floor_s = timed(1, lambda job: (job.floor, job.floor_seconds()))
        python_s = timed(1, lambda job: seconds(job.call))
        return {"command_s": timed(1, command), "python_s": python_s, "floor": floor, "floor_s": floor_s}
    timed(1, lambda job: job.call())
    times = {
        interface: [timed(factor, work) for factor in (1, 10)]
        for interface, work in (("command", command), ("python", lambda job: seconds(job.call)))
    }
    floor, floor_s = timed(10, lambda job: (job.floor, job.floor_seconds()))
    return {
        **{f"{interface}_s": pair for interface, pair in times.items()},
        "floor": floor,
        "floor_s": floor_s,
        "growth": {interface: large / small for interface, (small, large) in times.items()},
        "to_floor": {interface: large / floor_s for interface, (_, large) in times.items()},
    }


if __name__ == "__main__":
    os.environ["SEAGLINT_FEATURE_CACHE"] = ""
    shutil.rmtree(TOP, ignore_errors=True)
    TOP.mkdir(parents=True)
    record_parts("commands", {name: partial(measure, name) for name in JOBS})
