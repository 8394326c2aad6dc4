"""The false-unknown rate and the alert's miss rate, over fresh splits of the known ocean chips."""

import numpy as np
from common import CSIRO, record
from pool import Pool, verdict

from seaglint.model.answering import Answering
from seaglint.openset.metrics import Figure

SPLITS, TEST_SHARE = 30, 0.25


def mean(values):
    margin = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return Figure(np.mean(values), np.mean(values) - margin, np.mean(values) + margin)


def main():
    pool = Pool([CSIRO / "ocean-train.csv", CSIRO / "ocean-test.csv"], copies=1300)
    found = {"false_unknown_at_1%": [], "false_unknown_at_5%": [], "oil_missed_at_5%": [], "false_alerts": []}
    for seed in range(SPLITS):
        test = (np.random.default_rng(seed).random(pool.groups.max() + 1) < TEST_SHARE)[pool.groups]
        model = pool.model(~test, seed)
        probabilities, scores = verdict(model, pool.features[test])
        for rate in (0.01, 0.05):
            found[f"false_unknown_at_{rate:.0%}"].append(
                model.threshold(Answering(rate)).rejects(scores).mean()
            )
        watch, oil = model.watch(Answering(watch="oil")), pool.labels[test] == "oil"
        alerts = np.array(
            [watch.alerts(p[model.classes.index("oil")], model.classes[p.argmax()]) for p in probabilities]
        )
        found["oil_missed_at_5%"].append(1 - alerts[oil].mean())
        found["false_alerts"].append(alerts[~oil].mean())
    record(
        "promises", {"splits": SPLITS, "chips": len(pool.labels), **{k: mean(v) for k, v in found.items()}}
    )


if __name__ == "__main__":
    main()
