"""Withhold rain. Does `discover` find it among the test chips, and do 15 chips teach it with `--from`?

The clustering was chosen within ocean-train.csv, with no test chip.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import seaglint
from benchmarks.common import CSIRO, record, share_features
from seaglint.labels.labelled import read_labelled
from seaglint.openset.metrics import wilson_interval
from seaglint.tables.write import write_table

NEW, RATE, ADDED, DRAWS = "rain", 0.1, 15, range(5)


def table(examples, path):
    with path.open("w", newline="") as file:
        rows = ({"path": str(e.path), "label": e.label, "group": e.group} for e in examples)
        write_table(file, ("path", "label", "group"), rows)
    return path


def right(model, examples):
    """For each chip, whether its `label` is right, at the model's own false-unknown rate."""
    answers = model.predict([example.path for example in examples])
    return np.array([answer.label == e.label for answer, e in zip(answers, examples, strict=True)])


def clusters(model, test):
    truth = {example.path.name: example.label for example in test}
    found = seaglint.discover(model, CSIRO / "ocean-test.csv", false_unknown_rate=RATE)
    held = [Counter(truth[path.name] for path in paths) for paths in found.clusters.values()]
    best = max(held, key=lambda counts: counts[NEW])
    return {
        "unknown_chips": len(found.unknown),
        "rain_called_unknown": sum(truth[one.chip.path.name] == NEW for one in found.unknown),
        "clusters": [dict(counts.most_common()) for counts in held],
        "rain_share_of_its_cluster": wilson_interval(best[NEW], best.total()),
        "test_rain_in_that_cluster": wilson_interval(best[NEW], list(truth.values()).count(NEW)),
    }


def main():
    share_features()
    train, test = (read_labelled(CSIRO / f"ocean-{side}.csv") for side in ("train", "test"))
    rain, test_rain = ([e for e in examples if e.label == NEW] for examples in (train, test))
    with tempfile.TemporaryDirectory() as folder:
        rest = table([e for e in train if e.label != NEW], Path(folder, "rest.csv"))
        base = seaglint.train(rest)
        others = [example for example in test if example.label in base.classes]
        before, draws = right(base, others), []
        for seed in DRAWS:
            chosen = [rain[i] for i in np.random.default_rng(seed).choice(len(rain), ADDED, replace=False)]
            model = seaglint.train(table(chosen, Path(folder, "rain.csv")), from_model=base)
            after = right(model, others)
            draws.append(
                {
                    "rain_recall": wilson_interval(right(model, test_rain).sum(), len(test_rain)),
                    "others_accuracy": wilson_interval(after.sum(), len(others)),
                    "others_lost": (before & ~after).sum(),
                    "others_gained": (after & ~before).sum(),
                }
            )
    record(
        "discover",
        {
            "discover": clusters(base, test),
            "others_accuracy_before": wilson_interval(before.sum(), len(others)),
            "mean_rain_recall": np.mean([draw["rain_recall"].value for draw in draws]),
            "mean_cost_points": 100 * (before.mean() - np.mean([d["others_accuracy"].value for d in draws])),
            "draws_of_15_chips": draws,
        },
    )


if __name__ == "__main__":
    main()
