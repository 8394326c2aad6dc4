"""`crossvalidate --by region` on the ocean training chips, beside a random split and separate runs.

The three large regions are also trained without and evaluated, as a user would by hand.
"""

import pandas as pd

import seaglint
from benchmarks.common import CSIRO, headline, record, share_features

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


if __name__ == "__main__":
    share_features()
    accuracy()
