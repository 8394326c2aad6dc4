"""Embeddings of many chips, computed once, from which `quick` models of any subset are fitted."""

import numpy as np
from common import share_features

from seaglint.chips.chip import ReadOptions
from seaglint.training.dataset import LabelSpace, read_dataset
from seaglint.training.fit import cross_fit, folds
from seaglint.training.recipe import load_recipe
from seaglint.training.run import TrainingRun
from seaglint.training.train import assemble


class Pool:
    """A subset's model has that subset's share of the pool's augmented samples. All else is as in `train`."""

    def __init__(self, tables, **settings):
        share_features()
        dataset = read_dataset(tables, ReadOptions())
        self.training_run = TrainingRun(
            dataset, LabelSpace.of(dataset.labels, (), {}), load_recipe(**settings)
        )
        (self.backbone,) = self.training_run.backbones()
        chips = range(len(dataset.examples))
        self.training_index = self.training_run.training_index(chips)
        extract = self.training_run.extraction(self.backbone)
        self.rows, self.config = (
            self.training_run.rows(extract, chips, 1),
            self.training_run.recipe.head_config(extract.blocks),
        )
        self.embeddings = self.rows[: len(chips)]
        self.labels, self.groups = np.array(dataset.labels), dataset.groups

    def model(self, kept, seed=0):
        training_index = self.training_index.where(kept)
        label_space = LabelSpace.of(training_index.labels, (), {})
        allowed, rows = (
            label_space.allowed(training_index.labels),
            self.rows[kept[self.training_index.row_chips]],
        )
        fold = folds(training_index, allowed, seed)
        fitted = cross_fit(self.config, rows, training_index, allowed, fold)
        spec = self.training_run.spec().model_copy(update={"classes": label_space.classes})
        return assemble(spec, [self.backbone], [fitted], training_index)


def verdict(model, embeddings):
    """Probabilities and scores of chips, from their first-view embeddings."""
    return model.outputs([embeddings[:, None]]).verdict(1)
