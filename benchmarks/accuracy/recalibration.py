"""A model of `oil-train.csv`, recalibrated on half of `oil-test.csv`'s groups and tested on the rest."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import seaglint
from benchmarks.accuracy.promises import mean
from benchmarks.common import CSIRO, record, share_features
from seaglint.chips.chip import ReadOptions
from seaglint.training.dataset import read_dataset

SPLITS, RATE = 20, 0.05


def main():
    share_features()
    base, test = seaglint.train(CSIRO / "oil-train.csv"), read_dataset(CSIRO / "oil-test.csv", ReadOptions())
    answers = base.predict([example.path for example in test.examples], false_unknown_rate=RATE)
    scores, rates = np.array([p.score for p in answers], np.float32), []
    with TemporaryDirectory() as folder:
        for seed in range(SPLITS):
            own = (np.random.default_rng(seed).permutation(test.groups.max() + 1) % 2 == 0)[test.groups]
            rows = [(e.path, e.label, e.group) for e in test.take(np.flatnonzero(own)).examples]
            with Path(folder, "own.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("path", "label", "group"), *rows])
            model = seaglint.train(file.name, from_model=base, recalibrate=True, false_unknown_rate=RATE)
            # Recalibration changes no score.
            rates.append(model.threshold().rejects(scores[~own]).mean())
    before = np.mean([p.label == "unknown" for p in answers])
    record("recalibration", {"asked": RATE, "splits": SPLITS, "before": before, "recalibrated": mean(rates)})


if __name__ == "__main__":
    main()
