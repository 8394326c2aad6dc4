"""The starter on real pictures of each class from other sources. Writes each class's recall into its card.

python -m benchmarks.accuracy.phenomena
python -m benchmarks.accuracy.phenomena --model FOLDER --name NAME    # writes results/NAME.json

The pictures are validation data: the simulator and the settings were chosen with them in view. Nothing was
trained on them.
"""

import argparse
import csv
from collections import Counter

import numpy as np

import seaglint
from benchmarks.accuracy.starter import of
from benchmarks.cards import into_starter_card, percent
from benchmarks.common import SHARED, record, share_features

PHENOMENA, SEAS = SHARED / "data/phenomena", SHARED / "data/seas"
AVERAGED = ("eddies", "internal_waves", "front", "rain", "biological_slicks", "oil", "plain_sea")
HEADING = "Recall on real pictures from other sources"


def pictures():
    """The path and the label of each picture."""
    with (PHENOMENA / "pictures.csv").open(encoding="utf-8") as file:
        listed = [(PHENOMENA / row["path"], row["label"]) for row in csv.DictReader(file)]
    listed += [(path, "oil") for path in sorted((SEAS / "slicks/images").glob("thin-*"))]
    return listed + [(path, "plain_sea") for path in sorted((SEAS / "vignettes").iterdir())]


def recalls(truths, answers):
    """Each class's recall, and their mean with an interval from resampling each class's pictures."""
    truths, answers, rng = np.array(truths), np.array(answers), np.random.default_rng(0)
    hits = {name: answers[truths == name] == name for name in (*AVERAGED, "wind_farms", "ships", "low_wind")}
    means = np.mean([rng.choice(hits[name], (2000, len(hits[name]))).mean(1) for name in AVERAGED], 0)
    low, high = np.percentile(means, (2.5, 97.5))
    mean = {"value": np.mean([hits[name].mean() for name in AVERAGED]), "low": low, "high": high}
    return {"mean": mean, **{name: of(own) for name, own in hits.items()}}


def recall_table(recall):
    rows = [f"| {name} | {one['n']} | {percent(one)} |" for name, one in recall.items() if name != "mean"]
    rows.insert(len(AVERAGED), f"| **mean of those {len(AVERAGED)}** | | {percent(recall['mean'])} |")
    return (
        "Nothing was trained on these pictures, but the simulator and the settings were chosen with them\n"
        "in view, so expect less elsewhere. Some of their labels are model-labelled.\n\n"
        "| class | pictures | recall (95% interval) |\n|---|---|---|\n" + "\n".join(rows)
    )


def measure(model):
    paths, truths = zip(*pictures(), strict=True)
    predictions = model.predict(paths)
    labels = [p.label for p in predictions]
    pairs = list(zip(truths, labels, strict=True))
    return {
        "fingerprint": model.fingerprint,
        "recall": recalls(truths, labels),
        "recall_of_best_class": recalls(truths, [p.best_class for p in predictions])["mean"],
        "unknown": of(label == "unknown" for truth, label in pairs if truth in AVERAGED),
        "answers": {name: Counter(b for a, b in pairs if a == name) for name in sorted(set(truths))},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--name", default="phenomena")
    arguments = parser.parse_args()
    share_features()
    result = measure(seaglint.load(arguments.model))
    if arguments.model is None:
        unknown = f"Unknown counts as a miss, and was the answer for {percent(result['unknown'])}."
        into_starter_card(HEADING, f"{unknown}\n{recall_table(result['recall'])}")
    record(arguments.name, result)


if __name__ == "__main__":
    main()
