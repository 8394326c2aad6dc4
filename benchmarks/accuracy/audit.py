"""With 5% of the ocean training labels changed at random, how many of those `audit` puts in its top 10%.

The ranking was chosen on other draws than these. Then products of two chips of different classes are added,
each labelled with one of its classes, which is not wrong.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import seaglint
from benchmarks.common import CSIRO, record, share_features
from seaglint.labels.labelled import read_labelled
from seaglint.openset.metrics import wilson_interval
from seaglint.tables.write import write_table

SEEDS, CHANGED, TOP = range(5), 0.05, 0.10


def trial(examples, seed, table):
    """How many labels were changed, and how many of them were ranked high, flagged and put right."""
    rng, classes = np.random.default_rng(seed), sorted({example.label for example in examples})
    rows = [{"path": str(e.path), "label": e.label, "group": e.group} for e in examples]
    truth = {}
    for index in rng.choice(len(rows), round(CHANGED * len(rows)), replace=False):
        row = rows[index]
        truth[row["path"]] = row["label"]
        row["label"] = str(rng.choice([name for name in classes if name != row["label"]]))
    with table.open("w", newline="") as file:
        write_table(file, ("path", "label", "group"), rows)
    findings = seaglint.audit(table).findings
    flagged = [finding.example.name for finding in findings if "wrong_label" in finding.reasons]
    return (
        len(truth),
        sum(finding.example.name in truth for finding in findings[: int(TOP * len(rows))]),
        sum(name in truth for name in flagged),
        sum(finding.suggested_label == truth.get(finding.example.name) for finding in findings),
        sum(name not in truth for name in flagged),
    )


def products(examples, folder, count=60):
    """The audit's reasons for them. Their two chips leave the data, so that nothing has seen those."""
    rng, pool = np.random.default_rng(0), [e for e in examples if e.label != "plain_sea"]
    pairs = [(a, b) for a, b in rng.permutation(pool)[: 4 * count].reshape(-1, 2) if a.label != b.label][
        :count
    ]
    used = {example.path for pair in pairs for example in pair}
    rows = [{"path": str(e.path), "label": e.label, "group": e.group} for e in examples if e.path not in used]
    for number, pair in enumerate(pairs):
        first, second = (np.asarray(Image.open(e.path).convert("L"), np.float32) for e in pair)
        mixed = (first * second / second.mean()).clip(0, 255).astype(np.uint8)
        Image.fromarray(mixed).save(folder / f"product-{number}.png")
        rows.append({"path": f"product-{number}.png", "label": pair[0].label})
    with (folder / "labels.csv").open("w", newline="") as file:
        write_table(file, ("path", "label", "group"), rows)
    findings = [f for f in seaglint.audit(folder / "labels.csv").findings if "product" in f.example.name]
    return {"chips": len(findings)} | {
        r: sum(r in f.reasons for f in findings) for r in ("wrong_label", "second_class")
    }


def main():
    share_features()
    examples = read_labelled(CSIRO / "ocean-train.csv")
    with tempfile.TemporaryDirectory() as folder:
        trials = np.array([trial(examples, seed, Path(folder, "labels.csv")) for seed in SEEDS])
        mixed = products(examples, Path(folder))
    changed, in_top, flagged, restored, _ = trials.sum(0)
    record(
        "audit",
        {
            "chips": len(examples),
            "changed_in_each_draw": trials[0, 0],
            "changed_in_top_tenth": wilson_interval(in_top, changed),
            "changed_in_top_tenth_by_draw": trials[:, 1] / trials[:, 0],
            "changed_flagged_as_wrong": wilson_interval(flagged, changed),
            "original_label_suggested": wilson_interval(restored, changed),
            "unchanged_flagged_by_draw": trials[:, 4],
            "products_of_two_classes": mixed,
        },
    )


if __name__ == "__main__":
    main()
