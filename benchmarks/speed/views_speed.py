"""A model of 32 views, with early exit: its agreement with all views, its promise, and its speed.

    python -m benchmarks.speed.views_speed [--share 0.5]

Training and the all-views answers take 32 passes a chip, and keep their embeddings under work/. `--share`
trains on that share of the groups, to save time. The timed part keeps nothing: `predict` on all the test
chips, in four parts, alternating with a plain loop. That loop's work is the same for every chip, so it is
timed on a few.
"""

import argparse
import csv
import os
import time
import zlib
from collections import Counter

import numpy as np

import seaglint
from benchmarks.baselines.plain import plain_loop
from benchmarks.common import CSIRO, WORK, record, share_features
from benchmarks.speed.predict_speed import to_rows
from seaglint.labels.labelled import read_labelled
from seaglint.openset.metrics import wilson_interval

VIEWS, PARTS, PLAIN_CHIPS = 32, 4, 3


def drawn(example, part):
    return zlib.crc32(example.group.encode()) < part * 2**32


def trained(part):
    table = WORK / "views-train.csv"
    chosen = [e for e in read_labelled(CSIRO / "ocean-train.csv") if drawn(e, part)]
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("path", "label", "group"), *((e.path, e.label, e.group) for e in chosen)]
        )
    return seaglint.train(table, WORK / "views", views=VIEWS, overwrite=True)


def answers(predictions, labels):
    known = labels != "unknown"
    rejected = np.array([p.label == "unknown" for p in predictions])
    right = np.array([p.best_class for p in predictions]) == labels
    return {
        "closed_set_accuracy": wilson_interval(right[known].sum(), known.sum()),
        "false_unknown_rate": wilson_interval(rejected[known].sum(), known.sum()),
        "unknown_recall": wilson_interval(rejected[~known].sum(), (~known).sum()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--share", type=float, default=1.0)
    part = parser.parse_args().share
    test = read_labelled(CSIRO / "ocean-test.csv")
    paths, labels = [e.path for e in test], np.array([e.label for e in test])
    share_features()
    whole = trained(part).predict(paths, all_views=True)

    del os.environ["SEAGLINT_FEATURE_CACHE"]
    model = seaglint.load(WORK / "views")
    plain = plain_loop(model.members[0].backbone, VIEWS)
    model.predict(paths[:1], all_views=True), to_rows(model, paths[:2]), plain(paths[:1])
    early, ours, theirs = [], 0.0, []
    for some in np.array_split(np.array(paths), PARTS):
        start = time.perf_counter()
        plain(some[:PLAIN_CHIPS])
        middle = time.perf_counter()
        early += to_rows(model, list(some))
        ours += time.perf_counter() - middle
        theirs.append((middle - start) / PLAIN_CHIPS)
    record(
        "views_speed",
        {
            "training_chips": len(model.training_index.names),
            "chips_per_second": {"plain": 1 / np.mean(theirs), "seaglint": len(paths) / ours},
            "ratio": np.mean(theirs) * len(paths) / ours,
            "plain_seconds_a_chip_in_each_round": theirs,
            "chips_by_passes": dict(sorted(Counter(p.passes for p in early).items())),
            "same_label": wilson_interval(
                sum(a.label == b.label for a, b in zip(early, whole, strict=True)), len(paths)
            ),
            "early_exit": answers(early, labels),
            "all_views": answers(whole, labels),
        },
    )


if __name__ == "__main__":
    main()
