"""Slicks and vignettes from other places, other processing, simulated classes and mixtures.

The slicks and vignettes are validation data: the preparation, the simulations and the scores' weights
were chosen on them. Nothing was trained on them.
"""

import numpy as np

import seaglint
from benchmarks.accuracy.starter import of
from benchmarks.common import CSIRO, SHARED, record, share_features
from seaglint.chips.chip import Chip
from seaglint.chips.prepare import shrink
from seaglint.labels.labelled import read_labelled
from seaglint.readers.chip import read_chip
from seaglint.simulate.canvas import Canvas
from seaglint.simulate.fields import from_db
from seaglint.simulate.patch import Patch
from seaglint.simulate.phenomena import PHENOMENA
from seaglint.training.augment.render import planted

SEAS = SHARED / "data/seas"
NEW_CLASSES = ("internal_waves", "eddies", "wind_farms")
PAIRS, PLANTED = 300, 60


def pictures(model):
    slicks = model.predict(SEAS / "slicks/images", watch="oil")
    return {
        **{
            f"{kind[:-1]}_slicks_alert": of(p.alert for p in slicks if kind in p.path)
            for kind in ("thin-", "wide-")
        },
        "slicks_labelled_oil": of(p.label == "oil" for p in slicks),
        "vignettes_plain": of(p.label == "plain_sea" for p in model.predict(SEAS / "vignettes")),
    }


def new_classes(model, test):
    """Signatures from seeds that training never used, on test chips of plain sea.

    They are planted as `--simulate` does it, and also multiplied into the sea as it is, which may hide them.
    """
    rng, seas = np.random.default_rng(12345), [chip for chip, label in test if label == "plain_sea"]
    answers = model.predict([chip for chip, _ in test])
    found = {
        "as_label_of_known_chips": of(p.label in NEW_CLASSES for p in answers),
        "among_labels_of_known_chips": of(any(name in NEW_CLASSES for name in p.labels) for p in answers),
    }
    for kind in NEW_CLASSES:
        hosts = [shrink(seas[index], 300) for index in rng.choice(len(seas), PLANTED, replace=False)]
        chips = [
            Chip(sea.amplitude * np.sqrt(from_db(PHENOMENA[kind](Canvas(rng, 300)).db)), sea.valid)
            for sea in hosts
        ]
        made = [planted(kind, Patch.of(sea, model.size_px), rng, background=True) for sea in hosts]
        found[kind] = of(p.label == kind for p in model.predict(made))
        found[f"{kind}_on_untouched_sea"] = of(p.label == kind for p in model.predict(chips))
    return found


def processing(model, test):
    rng = np.random.default_rng(0)

    def speckled(chip):
        return Chip(chip.amplitude * np.sqrt(rng.gamma(5, 1 / 5, chip.valid.shape), dtype="f"), chip.valid)

    found = {}
    for name, change in {
        "as_they_are": lambda c: c,
        "60_px": lambda c: shrink(c, 60),
        "5_looks": speckled,
    }.items():
        answers = list(zip(model.predict([change(chip) for chip, _ in test]), test, strict=True))
        found[name] = {
            "closed_set_accuracy": of(p.best_class == label for p, (_, label) in answers),
            "unknown": of(p.label == "unknown" for p, _ in answers),
        }
    return found


def mixtures(model, test):
    """Random pairs of different classes. Plain sea is never a second label, so its pairs stand apart."""
    rng, pairs = np.random.default_rng(0), {False: [], True: []}
    while len(pairs[False]) < PAIRS:
        pair = [test[index] for index in rng.choice(len(test), 2)]
        if pair[0][1] != pair[1][1]:
            pairs[any(label == "plain_sea" for _, label in pair)].append(pair)

    def answers(some):
        products = [Chip(a.amplitude * b.amplitude, a.valid & b.valid) for (a, _), (b, _) in some]
        wanted = [{label for _, label in pair} - {"plain_sea"} for pair in some]
        return list(zip(wanted, (set(p.labels) for p in model.predict(products)), strict=True))

    two, one = answers(pairs[False]), answers(pairs[True][: PAIRS // 3])
    return {
        "both_named": of(wanted <= given for wanted, given in two),
        "a_third_class_named": of(bool(given - wanted - {"unknown"}) for wanted, given in two),
        "unknown": of("unknown" in given for _, given in two),
        "share_of_pairs_with_plain_sea": len(pairs[True]) / (len(pairs[True]) + PAIRS),
        "with_plain_sea_the_other_named": of(wanted <= given for wanted, given in one),
        "second_label_on_single_chips": of(len(p.labels) > 1 for p in model.predict([c for c, _ in test])),
    }


def main():
    share_features()
    test = [
        (read_chip(e.path), e.label) for e in read_labelled(CSIRO / "ocean-test.csv") if e.label != "unknown"
    ]
    starter, default = seaglint.load(), seaglint.train(CSIRO / "ocean-train.csv")
    found = {
        "pictures": pictures(starter),
        "new_classes": new_classes(starter, test),
    }
    for name, model in {"starter": starter, "default_train": default}.items():
        found[name] = {"processing": processing(model, test), "mixtures": mixtures(model, test)}
    record("seas", found)


if __name__ == "__main__":
    main()
