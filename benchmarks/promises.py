"""The false-unknown rate and the alert's miss rate, over fresh splits of the known ocean chips."""

import numpy as np
from common import CSIRO, record
from pool import Pool, verdict

from seaglint.model.options import PredictOptions
from seaglint.openset.metrics import Estimate

SPLITS, TEST_SHARE = 30, 0.25


def mean(values):
    margin = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return Estimate(np.mean(values), np.mean(values) - margin, np.mean(values) + margin)


def figures(model, probabilities, scores, oil, all_views):
    found = {}
    for rate in (0.01, 0.05):
        threshold = model.threshold(PredictOptions(rate, all_views=all_views))
        found[f"false_unknown_at_{rate:.0%}"] = threshold.rejects(scores).mean()
    watch, place = model.watch(PredictOptions(watch="oil", all_views=all_views)), model.classes.index("oil")
    alerts = np.array([watch.alerts(p[place], model.classes[p.argmax()]) for p in probabilities])
    return found | {"oil_missed_at_5%": 1 - alerts[oil].mean(), "false_alerts": alerts[~oil].mean()}


def main():
    pool = Pool([CSIRO / "ocean-train.csv", CSIRO / "ocean-test.csv"], copies=1300)
    found, with_int8 = {"default": [], "floating_point": []}, 0
    for seed in range(SPLITS):
        test = (np.random.default_rng(seed).random(pool.groups.max() + 1) < TEST_SHARE)[pool.groups]
        model, oil = pool.model(~test, seed), pool.labels[test] == "oil"
        with_int8 += bool(model.int8)
        for way, int8 in (("default", pool.int8[test] if model.int8 else None), ("floating_point", None)):
            answers = verdict(model, pool.features[test], int8)
            found[way].append(figures(model, *answers, oil, all_views=int8 is None))
    means = {way: {k: mean([one[k] for one in splits]) for k in splits[0]} for way, splits in found.items()}
    record("promises", {"splits": SPLITS, "splits_with_int8": with_int8, "chips": len(pool.labels), **means})


if __name__ == "__main__":
    main()
