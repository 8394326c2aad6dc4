"""`train` on the ocean chips, and `--from starter` with 50 more, each beside the bare network on its images.

Each command is timed from process start, with empty caches. Its embedding cache then tells how many images
it embedded. The bare network's rate is measured before, between and after.
"""

import argparse
import csv
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import seaglint
from benchmarks.common import CSIRO, bare_seconds, record
from seaglint.labels.labelled import read_labelled
from seaglint.runtime.embedding_cache import FILE

ADDED_CHIPS, BARE_IMAGES = 50, 192


def bare_seconds_an_image(model):
    """Of the backbone, and of the segmenter."""
    return np.array([*bare_seconds(model, BARE_IMAGES)]) / BARE_IMAGES


def train(examples, *options):
    """The command's seconds, and the number of embeddings that it computed."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "chips.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("path", "label", "group"), *((e.path, e.label, e.group) for e in examples)]
            )
        command = [
            sys.executable,
            "-m",
            "seaglint",
            "train",
            table,
            "--out",
            Path(scratch, "model"),
            *options,
        ]
        start = time.perf_counter()
        subprocess.run(
            command, env=os.environ | {"SEAGLINT_CACHE": scratch}, check=True, stdout=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
        with closing(sqlite3.connect(Path(scratch, FILE))) as cache:
            return seconds, cache.execute("SELECT count(*) FROM embeddings").fetchone()[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--every", type=int, default=1, help="train on every Nth chip, for a quick trial")
    every = parser.parse_args().every
    os.environ.pop("SEAGLINT_FEATURE_CACHE", None)
    starter = seaglint.load()
    # Only the time is measured, so it does no harm that the added chips are test chips.
    new = [example for example in read_labelled(CSIRO / "ocean-test.csv") if example.label in starter.classes]
    runs = {
        "train": (read_labelled(CSIRO / "ocean-train.csv")[::every],),
        "from_starter": (new[:: len(new) // ADDED_CHIPS][:ADDED_CHIPS], "--from", "starter"),
    }
    rates, found = [bare_seconds_an_image(starter)], {}
    for name, (examples, *options) in runs.items():
        seconds, embeddings = train(examples, *options)
        rates.append(bare_seconds_an_image(starter))
        networks = 2 if "starter" in options else 1
        images = embeddings // networks
        bare = images * np.mean(rates[-2:], 0)[:networks].sum()
        found[name] = {
            "chips": len(examples),
            "images": images,
            "seconds": seconds,
            "bare_network_seconds": bare,
            "ratio": seconds / bare,
            "seconds_beyond_1.3_times": seconds - 1.3 * bare,
        }
    record("train_speed", found)


if __name__ == "__main__":
    main()
