"""The false-unknown rate and the alert's miss rate, over fresh splits of the known ocean chips."""

import numpy as np

from benchmarks.common import CSIRO, record
from benchmarks.pool import Pool, mean_answers
from seaglint.model.options import PredictOptions
from seaglint.openset.metrics import Estimate

SPLITS, TEST_SHARE = 30, 0.25


def mean(values):
    margin = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return Estimate(np.mean(values), np.mean(values) - margin, np.mean(values) + margin)


def figures(model, probabilities, scores, oil):
    found = {}
    for rate in (0.01, 0.05):
        threshold = model.threshold(PredictOptions(rate))
        found[f"false_unknown_at_{rate:.0%}"] = threshold.rejects(scores).mean()
    watch, position = model.watch(PredictOptions(watch="oil")), model.classes.index("oil")
    alerts = np.array(
        [watch.watches[0].alerts(p[position], [model.classes[p.argmax()]]) for p in probabilities]
    )
    return found | {"oil_missed_at_5%": 1 - alerts[oil].mean(), "false_alerts": alerts[~oil].mean()}


def main():
    pool = Pool([CSIRO / "ocean-train.csv", CSIRO / "ocean-test.csv"], copies=3300)
    found = []
    for seed in range(SPLITS):
        test = (np.random.default_rng(seed).random(pool.groups.max() + 1) < TEST_SHARE)[pool.groups]
        model, oil = pool.model(~test, seed), pool.labels[test] == "oil"
        found.append(figures(model, *mean_answers(model, pool.embeddings[test]), oil))
    means = {name: mean([one[name] for one in found]) for name in found[0]}
    record("promises", {"splits": SPLITS, "chips": len(pool.labels), **means})


if __name__ == "__main__":
    main()
