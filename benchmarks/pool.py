"""Embeddings of many chips, computed once, from which `quick` models of any subset are fitted."""

import numpy as np

from benchmarks.common import share_features
from seaglint.chips.chip import ReadOptions
from seaglint.training.dataset import read_dataset
from seaglint.training.fit import cross_fit, folds
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import load_recipe
from seaglint.training.start import start_run
from seaglint.training.train import assemble


class Pool:
    """A subset's model has that subset's share of the pool's augmented samples. All else is as in `train`."""

    def __init__(self, tables, **settings):
        share_features()
        dataset = read_dataset(tables, ReadOptions())
        self.run = run = start_run(dataset, load_recipe(**settings))
        (self.backbone,) = run.backbones()
        chips, extract = range(len(dataset.examples)), run.extraction(self.backbone)
        self.index, self.rows = run.training_index(chips), run.rows(extract, chips, 1)
        self.embeddings, self.config = self.rows[: len(chips)], run.recipe.head_config(extract.blocks)
        self.labels, self.groups = np.array(dataset.labels), dataset.groups

    def model(self, kept, seed=0):
        index, rows = self.index.where(kept), self.rows[~self.index.rows_from(~kept)]
        label_space = LabelSpace.of(index.labels, (), {})
        fitted = cross_fit(self.config, rows, index, label_space, folds(index, label_space, seed))
        spec = self.run.spec().model_copy(update={"classes": label_space.classes})
        return assemble(spec, [self.backbone], [fitted], index, self.run.featureless)


def mean_answers(model, embeddings):
    """Probabilities and scores of chips, from their first-view embeddings."""
    return model.outputs([embeddings[:, None]]).mean_answers(1)
