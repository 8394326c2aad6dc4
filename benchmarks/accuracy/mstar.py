"""`finetune` on MSTAR: ten classes, then seven known and three withheld, beside pytorch-ood.

Checkpoints are kept under work/, so a second run with the same learning only predicts. `--ten-classes`
stops after the first of the four models.
"""

import os
import sys

import numpy as np

import seaglint
from benchmarks.accuracy.open_set import table
from benchmarks.baselines.peers import peer_scores
from benchmarks.common import MSTAR, WORK, headline, record
from seaglint.chips.chip import ReadOptions
from seaglint.training.augment.plan import Sample
from seaglint.training.dataset import read_dataset
from seaglint.training.embeddings import Extraction
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import load_recipe
from seaglint.training.run import TrainingRun
from seaglint.training.train import train

CHOICES = 3


def trained(dataset):
    # Shadows always fall one way.
    recipe = load_recipe("finetune", rotation=False, flips=False)
    return train(TrainingRun(dataset, LabelSpace.of(dataset.labels, (), {}), recipe))


def withheld(classes, choice):
    return np.random.default_rng(0).permutation(sorted(set(classes)))[3 * choice : 3 * choice + 3]


def scores(model, test):
    """Seaglint's score, and the peers' on the same network's features of the whole chip."""
    member = model.members[0]
    samples = [Sample(chip) for chip in range(len(test.examples))]
    features = Extraction.on(test, member.backbone, False, "auto")(samples, 1, "Testing")
    whole = np.flatnonzero(model.training_index.row_views == 0)
    labels = np.unique(
        np.array(model.training_index.labels)[model.training_index.row_chips[whole]], return_inverse=True
    )[1]
    return {
        "Seaglint": np.array([p.score for p in model.predict([e.path for e in test.examples])]),
        "Seaglint, one view": model.outputs([features]).mean_answers(1)[1],
        **peer_scores(member.head.anchors.embeddings.decode(whole), labels, features[:, 0]),
    }


def main():
    os.environ["SEAGLINT_CACHE"] = str(WORK / "cache")
    dataset, test = (read_dataset([MSTAR / side], ReadOptions()) for side in ("train", "test"))
    record("mstar_ten_classes", headline(seaglint.evaluate(trained(dataset), MSTAR / "test")))
    if "--ten-classes" in sys.argv:
        return
    choices = [withheld(dataset.labels, choice) for choice in range(CHOICES)]
    found = [
        scores(trained(dataset.take(np.flatnonzero(~np.isin(dataset.labels, c)))), test) for c in choices
    ]
    tasks = [(~np.isin(test.labels, c), np.isin(test.labels, c)) for c in choices]
    each = {
        " ".join(choice): table([{"Seaglint": one["Seaglint"]}], [task])["Seaglint"]["auroc"]
        for choice, one, task in zip(choices, found, tasks, strict=True)
    }
    record("mstar", {"auroc_by_withheld": each, "c_withheld": table(found, tasks)})


if __name__ == "__main__":
    main()
