"""From two scenes and their truth polygons, `chips` then `train`; then how much oil is found in a third.

    python -m benchmarks.accuracy.drawn_chips [--seed 0] [--tiny]

The scenes are a real product's metadata filled with a synthetic sea and real chips: those of the first two
from ocean-train.csv, and those of the third from ocean-test.csv. A planted chip counts as called oil when a
tile labelled oil has its centre inside it. Writes benchmarks/results/drawn_chips.json, and exits with 1 if
under 90% of the oil is found. --tiny only checks the script, with a random backbone, and records nothing.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import shapely

import seaglint
from benchmarks.common import CSIRO, SHARED, WORK, record, share_features
from seaglint.openset.metrics import wilson_interval

TARGET, TILE_KM, BACKGROUND = 0.9, 12, "plain_sea"
MIX = ("oil", "biological_slicks", "oil", "ships", "oil", BACKGROUND)
TINY = {"backbone": "test_resnet", "weights": "random", "size": 64, "copies": 10}
PLACINGS = 30


def draw(table, count, rng, used):
    """Chips in the proportions of MIX, each from a group that no scene has used."""
    with (CSIRO / table).open(newline="") as file:
        rows = rng.permutation(list(csv.DictReader(file)))
    for number in range(count):
        row = next(r for r in rows if r["label"] == MIX[number % len(MIX)] and r["group"] not in used)
        used.add(row["group"])
        yield CSIRO / row["path"], row["label"]


def make_scene(path, chips, lines, rng):
    with path.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *chips])
    base = next(SHARED.glob("scenes/grd/*_0000.SAFE.zip"))
    tool = [sys.executable, SHARED / "tools/make_scene.py", base, path.with_suffix(".csv"), path, "--co-only"]
    tool += ["--lines", lines, "--chips", len(chips), "--chip-km", TILE_KM, "--seed"]
    # The tool places chips at random, and gives up if it runs out of room.
    for seed in rng.integers(2**31, size=PLACINGS):
        done = subprocess.run([*map(str, tool), str(seed)], capture_output=True, text=True, check=False)
        if not done.returncode:
            return path.with_suffix(".truth.geojson")
        if "room for only" not in done.stderr:
            break
    raise SystemExit(done.stderr)


def measure(tiles, truth, says_oil):
    judged = [tile for tile in tiles if tile["properties"]["label"]]
    said = np.array([says_oil(tile["properties"]) for tile in judged])
    centres = shapely.points([(tile["properties"]["lon"], tile["properties"]["lat"]) for tile in judged])
    outlines, planted = (
        np.array([shapely.geometry.shape(one["geometry"]) for one in features])
        for features in (judged, truth)
    )
    oil = np.array([one["properties"]["label"] == "oil" for one in truth])
    called = shapely.contains(planted[:, None], centres[said]).any(1)
    clear = ~shapely.intersects(outlines, shapely.union_all(planted[oil]))
    return {
        name: {"count": hits.sum(), "of": len(hits), "share": wilson_interval(int(hits.sum()), len(hits))}
        for name, hits in {
            "oil_found": called[oil],
            "other_chips_called_oil": called[~oil],
            "oil_free_tiles_called_oil": said[clear],
        }.items()
    }


def outlined(slicks, truth):
    points = shapely.MultiPoint([(one["properties"]["lon"], one["properties"]["lat"]) for one in slicks])
    return Counter(
        one["properties"]["label"]
        for one in truth
        if shapely.geometry.shape(one["geometry"]).intersects(points)
    )


def run(folder, seed, tiny):
    rng, used = np.random.default_rng(seed), set()
    lines, count = (1500, 6) if tiny else (5000, 24)
    scenes = [folder / f"{name}.zip" for name in ("first", "second", "third")]
    truths = [
        make_scene(scene, list(draw(table, count, rng, used)), lines, rng)
        for scene, table in zip(scenes, ("ocean-train.csv", "ocean-train.csv", "ocean-test.csv"), strict=True)
    ]
    chips = seaglint.cut_chips(
        scenes[:2], truths[:2], folder / "chips", tile_km=TILE_KM, background=BACKGROUND
    )
    model = seaglint.train(chips.table, background=BACKGROUND, **(TINY if tiny else {}))
    (scan,) = seaglint.scan(model, scenes[2], watch="oil")
    if scan.status != "done":
        raise SystemExit(scan.problem)
    truth = json.loads(truths[2].read_text())["features"]
    with chips.table.open(newline="") as file:
        groups = {row["group"] for row in csv.DictReader(file)}
    return {
        "seed": seed,
        "target": TARGET,
        "planted_in_each_scene": Counter(one["properties"]["label"] for one in truth),
        "chips": chips.counts,
        "groups": len(groups),
        "labels_left_out": chips.left_out,
        "tiles": scan.summary["counts"]["labels"],
        "chips_with_a_slick": outlined(scan.slicks, truth),
        "by_label": measure(scan.tiles, truth, lambda tile: tile["label"] == "oil"),
        "by_alert": measure(scan.tiles, truth, lambda tile: tile["alert"]),
        "alert_miss_rate": scan.summary["settings"]["miss_rate"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    if not options.tiny:
        share_features()
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        result = run(Path(folder), options.seed, options.tiny)
    if options.tiny:
        print(result)
        return
    record("drawn_chips", result)
    sys.exit(int(result["by_label"]["oil_found"]["share"].value < TARGET))


if __name__ == "__main__":
    main()
