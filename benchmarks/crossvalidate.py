"""`crossvalidate --by region` on the ocean training chips, beside a random split and separate runs.

The three large regions are also trained without and evaluated, as a user would by hand. With --timed, the
two commands `train` and `crossvalidate` are timed instead, each with no embedding cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import pandas as pd
from common import CSIRO, headline, record, share_features

import seaglint

TABLE, LARGE = CSIRO / "ocean-train.csv", ("GBR", "SIN", "JAV")
FIGURES = ("open_set_accuracy", "closed_set_accuracy", "false_unknown_rate")


def accuracy():
    chips = pd.read_csv(TABLE)
    chips["path"] = [CSIRO / path for path in chips.path]
    by_region, regions = seaglint.crossvalidate(chips, by="region"), {}
    for fold in (fold for fold in by_region.metrics["folds"] if fold["fold"] in LARGE):
        own = chips.region == fold["fold"]
        separate = seaglint.evaluate(seaglint.train(chips[~own]), chips[own]).metrics
        regions[fold["fold"]] = {
            "chips": int(own.sum()),
            **{name: {"fold": fold[name], "separate_runs": separate[name]} for name in FIGURES},
        }
    random = seaglint.crossvalidate(chips)
    record(
        "crossvalidate", {"by_region": headline(by_region), "random": headline(random), "regions": regions}
    )


def seconds(*arguments):
    with tempfile.TemporaryDirectory() as out:
        command, start = [sys.executable, "-m", "seaglint", *arguments, "--out", out], time.perf_counter()
        subprocess.run(command, env=os.environ | {"SEAGLINT_FEATURE_CACHE": ""}, check=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timed", action="store_true")
    if parser.parse_args().timed:
        train, folds = seconds("train", TABLE), seconds("crossvalidate", TABLE, "--by", "region")
        record("crossvalidate_speed", {"train_s": train, "crossvalidate_s": folds, "ratio": folds / train})
    else:
        share_features()
        accuracy()
