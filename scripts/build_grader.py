"""Rebuild the grader of slicks, from held-out CSIRO training chips and simulated seas.

python scripts/build_grader.py
python -m benchmarks.accuracy.slicks      # measures it

Run it after the outliner, the segmenter or the starter's recipe has changed.
"""

import argparse
import json
import zlib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from grader.fit import fit
from grader.objects import (
    IN_DOUBT,
    held_out_examples,
    real_pictures,
    simulated_pictures,
    starter_without_negatives,
)
from safetensors.numpy import save_file

from seaglint.detection.slicks.grader.network import WEIGHTS, table, urgency

SIMULATED_SEAS, FOLDS = 2200, 5
REAL_WEIGHT = 2
"""Of an object in a real chip, beside a simulated one."""
FALSE_RATES = {"B": 0.035, "A": 0.004}
"""The share of held-out real chips without oil that may have a slick of that grade or better."""


def fitted(pictures):
    objects = [
        (row, label, REAL_WEIGHT if picture.real else 1)
        for picture in pictures
        for row, label in zip(picture.rows, picture.labels, strict=True)
        if label != IN_DOUBT
    ]
    rows, labels, weights = zip(*objects, strict=True)
    return fit(table(rows), labels, weights)


def held_out_chances(pictures):
    """For each picture, its objects' chances from a grader that was not fitted on its group."""
    folds = [zlib.crc32(str(picture.group).encode()) % FOLDS for picture in pictures]
    graders = [
        fitted([one for one, own in zip(pictures, folds, strict=True) if own != fold])
        for fold in range(FOLDS)
    ]
    return [graders[fold].chances(picture.rows) for picture, fold in zip(pictures, folds, strict=True)]


def build(pictures):
    """The grader, and its figures on held-out objects."""
    chances = held_out_chances(pictures)
    highest = np.array(
        [
            (max(map(urgency, own, picture.rows), default=0), own.max(initial=0))
            for own, picture in zip(chances, pictures, strict=True)
        ]
    )
    real, has_oil = np.array([(one.real, one.has_oil) for one in pictures]).T
    rates = zip(highest[real & ~has_oil].T, FALSE_RATES.values(), strict=True)
    grades = np.array([np.quantile(own, 1 - rate, method="higher") for own, rate in rates])
    each, labels = np.concatenate(chances), np.concatenate([one.labels for one in pictures])
    bins = np.digitize(each, (0.1, 0.5, 0.9))
    figures = {
        "objects": {"oil": int(np.sum(labels == 1)), "other": int(np.sum(labels == 0))},
        "grades": dict(zip(FALSE_RATES, grades.round(3).tolist(), strict=True)),
        "mean_chance_and_share_of_oil": [
            [round(float(values[(bins == n) & (labels != IN_DOUBT)].mean()), 3) for values in (each, labels)]
            for n in range(4)
        ],
        **{
            f"{source}_{kind}": [int(own.sum()), *(highest[own] >= grades).mean(0).round(3).tolist()]
            for source, from_source in (("real", real), ("simulated", ~real))
            for kind, own in (("oil", from_source & has_oil), ("other", from_source & ~has_oil))
        },
    }
    return replace(fitted(pictures), grades=grades), figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    out, model = parser.parse_args().out, starter_without_negatives()
    examples = held_out_examples(model)
    pictures = [*real_pictures(model, examples), *simulated_pictures(model, examples, range(SIMULATED_SEAS))]
    grader, figures = build(pictures)
    save_file({name: np.ascontiguousarray(array) for name, array in asdict(grader).items()}, out)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
