"""`seaglint train` with no options on the ocean chips: its test figures."""

import numpy as np

import seaglint
from benchmarks.common import CSIRO, WORK, headline, record, share_features
from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import find_duplicates, signature
from seaglint.labels.labelled import read_labelled
from seaglint.model.options import PredictOptions
from seaglint.readers.chip import read_chip
from seaglint.studies.evaluate.study import assess


def main():
    share_features()
    model = seaglint.train(CSIRO / "ocean-train.csv", WORK / "ocean", overwrite=True)
    evaluation = seaglint.evaluate(model, CSIRO / "ocean-test.csv", WORK / "ocean-report", overwrite=True)
    train, test = (read_labelled(CSIRO / f"ocean-{side}.csv") for side in ("train", "test"))
    joined = find_duplicates([signature(read_chip(example.path)) for example in train + test])
    apart = [test[i] for i in np.flatnonzero(~np.isin(joined[len(train) :], joined[: len(train)]))]
    record(
        "ocean",
        {
            "test": headline(evaluation),
            "test_chips_that_overlap_no_training_chip": headline(
                assess(model, apart, ReadOptions(), PredictOptions())
            ),
        },
    )


if __name__ == "__main__":
    main()
