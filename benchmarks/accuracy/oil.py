"""The default recipe, trained on oil or not in three seas, and tested on other seas."""

import seaglint
from benchmarks.common import CSIRO, headline, record, share_features

if __name__ == "__main__":
    share_features()
    model = seaglint.train(CSIRO / "oil-train.csv")
    record("oil", headline(seaglint.evaluate(model, CSIRO / "oil-test.csv")))
