"""Finding unknowns on ocean chips, beside pytorch-ood on the same features and training rows.

(a) each class withheld in turn; (b) the rare real unknowns; (d) images that are not sea. Needs the
`bench` extra for its photographs. MSTAR, which is (c), is in mstar.py.
"""

from importlib.resources import files

import numpy as np
from PIL import Image

from benchmarks.baselines.peers import peer_scores
from benchmarks.common import CSIRO, MSTAR, SHARED, record
from benchmarks.pool import Pool, mean_answers
from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import find_duplicates, signature
from seaglint.labels.labelled import read_labelled
from seaglint.openset import metrics
from seaglint.readers.chip import read_chip

PHOTOGRAPHS = (
    "astronaut.png brick.png camera.png cell.png chelsea.png clock_motion.png coffee.png coins.png "
    "grass.png gravel.png hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png page.png "
    "retina.jpg rocket.jpg text.png"
)


def not_sea():
    """The whole photographs, and other MSTAR vehicles, were looked at in choosing the method."""
    photographs = []
    for name in PHOTOGRAPHS.split():
        image = np.asarray(Image.open(files("skimage") / "data" / name).convert("L"))
        height, width = (2 * side // 3 for side in image.shape)
        corners = [image[::y, ::x][:height, :width] for y in (1, -1) for x in (1, -1)]
        photographs += [image, *corners]
    rasters = SHARED / "scenes/rasters"
    return {
        "photographs": photographs,
        "MSTAR vehicles": sorted((MSTAR / "test").glob("*/*"))[::24],
        "land and maps": [rasters / "cog_dateline.tif", *rasters.glob("S1A__IW*_db.tif")],
    }


def figures(known, unknown):
    return {
        "auroc": metrics.auroc(known, unknown),
        "fpr95": metrics.fpr95(known, unknown),
        "recall_at_1%": metrics.recall_at(known, unknown, 0.01),
        "recall_at_5%": metrics.recall_at(known, unknown, 0.05),
    }


def summary(tasks):
    """The mean figures of (known, unknown) score pairs, with a bootstrap interval over chips."""
    rng = np.random.default_rng(0)

    def mean(draw):
        each = [figures(draw(known), draw(unknown)) for known, unknown in tasks]
        return {name: np.mean([one[name] for one in each]) for name in each[0]}

    draws = [mean(lambda scores: rng.choice(scores, len(scores))) for _ in range(200)]
    return {
        name: [value, *np.percentile([draw[name] for draw in draws], (2.5, 97.5))]
        for name, value in mean(np.asarray).items()
    }


def table(scores, tasks):
    """`tasks` holds, for each set of `scores`, its known and its unknown rows."""
    rows = {
        name: summary([(one[name][k], one[name][u]) for one, (k, u) in zip(scores, tasks, strict=True)])
        for name in scores[0]
    }
    return dict(sorted(rows.items(), key=lambda row: -row[1]["auroc"][0]))


def best_peers(rows):
    """For each measure, the peer that is best at it, and its figure."""
    peers = {name: figures for name, figures in rows.items() if not name.startswith("Seaglint")}
    best = {}
    for measure in rows["Seaglint"]:
        name = (min if measure == "fpr95" else max)(peers, key=lambda name: peers[name][measure][0])
        best[measure] = [name, peers[name][measure][0]]
    return best


def all_scores(pool, kept, features):
    model = pool.model(kept)
    # The peers take one class a row, and no outliers.
    rows = np.isin(pool.index.row_labels, pool.labels[kept])
    labels = np.unique(np.array(pool.index.row_labels)[rows], return_inverse=True)[1]
    peers = peer_scores(pool.rows[rows], labels, features)
    return model, {"Seaglint": mean_answers(model, features)[1], **peers}


def main():
    pool, test = Pool([CSIRO / "ocean-train.csv"]), read_labelled(CSIRO / "ocean-test.csv")
    encoder, others = pool.run.extraction(pool.backbone).encoder, not_sea()
    labels = np.array([e.label for e in test] + [kind for kind, images in others.items() for _ in images])
    chips = [
        read_chip(s, ReadOptions()) for s in [e.path for e in test] + [i for v in others.values() for i in v]
    ]
    features = encoder([encoder.preprocess(chip) for chip in chips], range(1))[:, 0]
    trained = [signature(read_chip(example.path)) for example in pool.run.dataset.examples]
    joined = find_duplicates(trained + [signature(chip) for chip in chips])
    apart = ~np.isin(joined[len(trained) :], joined[: len(trained)])

    classes, known, foreign = (
        sorted(set(pool.labels)),
        np.isin(labels, pool.labels),
        np.isin(labels, list(others)),
    )
    withheld = [all_scores(pool, pool.labels != name, features) for name in classes]
    scores, tasks = [one for _, one in withheld], [(known & (labels != c), labels == c) for c in classes]
    model, whole = all_scores(pool, np.ones(len(pool.labels), bool), features)
    rejected = model.threshold().rejects(whole["Seaglint"])
    ours = [{"Seaglint": one["Seaglint"]} for one in scores]
    own_threshold = [m.threshold().rejects(one["Seaglint"]) for m, one in withheld]
    tables = {
        "a_withheld": table(scores, tasks),
        "b_rare": table([whole], [(known, labels == "unknown")]),
        "d_not_sea": table([whole], [(known, foreign)]),
    }
    record(
        "open_set",
        {
            "best_peers": {name: best_peers(rows) for name, rows in tables.items()},
            **tables,
            "a_by_class": {
                c: figures(one["Seaglint"][k], one["Seaglint"][u])
                for c, one, (k, u) in zip(classes, scores, tasks, strict=True)
            },
            "a_at_own_1%_threshold": {
                "unknown_recall": np.mean(
                    [r[u].mean() for r, (_, u) in zip(own_threshold, tasks, strict=True)]
                ),
                "false_unknown": np.mean(
                    [r[k].mean() for r, (k, _) in zip(own_threshold, tasks, strict=True)]
                ),
            },
            "a_without_test_chips_that_overlap_training": table(ours, [(k & apart, u) for k, u in tasks]),
            "d_rejected_at_own_1%_threshold": {
                kind: {
                    "images": rows.sum(),
                    "share": metrics.wilson_interval(rejected[rows].sum(), rows.sum()),
                }
                for kind, rows in {"all": foreign, **{kind: labels == kind for kind in others}}.items()
            },
        },
    )


if __name__ == "__main__":
    main()
