"""The whole scan chain with the starter, on real chips planted in a synthetic sea. No accuracy claim."""

import csv
import json
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import shapely

import seaglint
from benchmarks.accuracy.starter import of
from benchmarks.common import CSIRO, SHARED, WORK, record, share_features
from seaglint.labels.labelled import read_labelled


def scene(name, examples, *options, base="_0000.SAFE"):
    path = WORK / f"{name}.zip"
    if not path.with_suffix(".truth.geojson").exists():
        with path.with_suffix(".csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label"), *((e.path, e.label) for e in examples)])
        tool = [sys.executable, SHARED / "tools/make_scene.py", *SHARED.glob(f"scenes/grd/*{base}.zip")]
        sizes = ["--co-only", "--chip-km", "12", "--chips", str(len(examples)), *options]
        subprocess.run([*tool, path.with_suffix(".csv"), path, *sizes], check=True)
    return path


def with_wrong_noise(path, swath, db):
    """A copy of a product whose noise table is `db` off in one sub-swath."""

    def scaled(found):
        return found[1] + " ".join(str(float(value) * 10 ** (db / 10)) for value in found[2].split())

    copy = path.with_stem(f"{path.stem}_{swath}_{db}")
    lut = rf"(<noiseAzimuthVector>\s*<swath>{swath}</swath>.*?<noiseAzimuthLut[^>]*>)([^<]*)"
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            if "/noise-" in name:
                text, count = re.subn(lut, scaled, source.read(name).decode(), flags=re.S)
                assert count
                target.writestr(name, text)
            else:
                with source.open(name) as old, target.open(name, "w") as new:
                    shutil.copyfileobj(old, new)
    return copy


def tiles(path):
    (result,) = seaglint.scan(None, path)
    slicks = shapely.MultiPoint(
        [(one["properties"]["lon"], one["properties"]["lat"]) for one in result.slicks]
    )
    shapes = np.array([shapely.geometry.shape(tile["geometry"]) for tile in result.tiles])
    return shapes, np.array([tile["properties"]["label"] or "" for tile in result.tiles]), slicks


def main():
    share_features()
    test = read_labelled(CSIRO / "ocean-test.csv")
    others = [example for example in test if example.label != "oil"]
    chosen = [e for e in test if e.label == "oil"] + [
        others[i] for i in np.random.default_rng(0).permutation(len(others))[:50]
    ]
    found, outlined, untouched = [], [], []
    # A full scene has room for about 90 chips.
    for half in range(2):
        path = scene(f"planted_{half}", chosen[half::2], "--seed", str(half))
        shapes, labels, slicks = tiles(path)
        truth = json.loads(path.with_suffix(".truth.geojson").read_text())["features"]
        outlines = [shapely.geometry.shape(chip["geometry"]) for chip in truth]
        for chip, outline in zip(truth, outlines, strict=True):
            outlined.append((chip["properties"]["label"], outline.intersects(slicks)))
            found.append(
                (chip["properties"]["label"], "oil" in labels[shapely.contains(shapes, outline.centroid)])
            )
        untouched += list(labels[~shapely.intersects(shapes, shapely.union_all(outlines))])
    empty, off = scene("empty", [], "--lines", "2400"), {}
    for swath, db in (("IW2", -0.5), ("IW3", 0.5)):
        copy = with_wrong_noise(empty, swath, db)
        off[f"{swath} {db:+} dB"] = of(tiles(copy)[1] != "plain_sea")
        copy.unlink()
    record(
        "planted",
        {
            "oil_with_a_slick": of(hit for label, hit in outlined if label == "oil"),
            "others_with_a_slick": of(hit for label, hit in outlined if label != "oil"),
            "oil_found": of(hit for label, hit in found if label == "oil"),
            "others_called_oil": of(hit for label, hit in found if label != "oil"),
            "those_others": sorted(label for label, hit in found if hit and label != "oil"),
            "untouched_tiles_not_plain": of(label != "plain_sea" for label in untouched),
            "not_plain_with_noise_table_off": off,
        },
    )


if __name__ == "__main__":
    main()
