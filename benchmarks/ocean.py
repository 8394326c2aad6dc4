"""`seaglint train` with no options on the ocean chips: its time from empty caches, and its test figures."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from common import CSIRO, WORK, headline, record, share_features

import seaglint
from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import find_duplicates, signature
from seaglint.labels.labelled import read_labelled
from seaglint.model.options import PredictOptions
from seaglint.readers.chip import read_chip
from seaglint.studies.evaluate.study import assess


def main():
    command = [sys.executable, "-m", "seaglint", "train", CSIRO / "ocean-train.csv"]
    with tempfile.TemporaryDirectory() as cache:
        cold = os.environ | {"SEAGLINT_CACHE": cache, "SEAGLINT_FEATURE_CACHE": ""}
        start = time.perf_counter()
        subprocess.run([*command, "--out", WORK / "ocean", "--overwrite"], env=cold, check=True)
        seconds = time.perf_counter() - start

    share_features()
    model = seaglint.load(WORK / "ocean")
    evaluation = seaglint.evaluate(model, CSIRO / "ocean-test.csv", WORK / "ocean-report", overwrite=True)
    train, test = (read_labelled(CSIRO / f"ocean-{side}.csv") for side in ("train", "test"))
    joined = find_duplicates([signature(read_chip(example.path)) for example in train + test])
    apart = [test[i] for i in np.flatnonzero(~np.isin(joined[len(train) :], joined[: len(train)]))]
    record(
        "ocean",
        {
            "train_seconds": seconds,
            "test": headline(evaluation),
            "test_chips_that_overlap_no_training_chip": headline(
                assess(model, apart, ReadOptions(), PredictOptions())
            ),
        },
    )


if __name__ == "__main__":
    main()
