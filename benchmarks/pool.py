"""Features of many chips, computed once, from which `quick` models of any subset are fitted."""

import numpy as np
from common import share_features

from seaglint.chips.chip import ReadOptions
from seaglint.model.parts import Calibration, Int8
from seaglint.openset.early_exit import Stage, on_the_way, settle
from seaglint.training.dataset import LabelSpace, read_dataset
from seaglint.training.fit import cross_fit, folds
from seaglint.training.quantise import int8_features, make_int8
from seaglint.training.recipe import load_recipe
from seaglint.training.run import TrainingRun
from seaglint.training.train import assemble


class Pool:
    """A subset's model has that subset's share of the pool's hardened copies, and the pool's int8 network.

    All else is as in `train`.
    """

    def __init__(self, tables, **settings):
        share_features()
        dataset = read_dataset(tables, ReadOptions())
        self.training_run = TrainingRun(
            dataset, LabelSpace.of(dataset.labels, (), {}), load_recipe(**settings)
        )
        (self.backbone,) = self.training_run.backbones()
        chips = range(len(dataset.examples))
        self.training_index = self.training_run.training_index(chips)
        self.rows = self.training_run.rows(self.training_run.extraction(self.backbone), chips, 1)
        self.features = self.rows[: len(chips)]
        self.graph = make_int8(self.training_run, self.backbone, chips)
        self.int8 = int8_features(self.training_run, self.backbone, self.graph, chips)
        self.labels, self.groups = np.array(dataset.labels), dataset.groups

    def model(self, kept, seed=0):
        training_index = self.training_index.where(kept)
        label_space = LabelSpace.of(training_index.labels, (), {})
        allowed, rows = (
            label_space.allowed(training_index.labels),
            self.rows[kept[self.training_index.row_chips]],
        )
        rough, int8 = (None, None) if self.int8 is None else (self.int8[kept], Int8(self.graph, None))
        fold = folds(training_index, allowed, seed)
        fitted = cross_fit(self.training_run.recipe.method, rows, training_index, allowed, fold, int8=rough)
        spec = self.training_run.spec().model_copy(update={"classes": label_space.classes})
        return assemble(spec, [self.backbone], [fitted], training_index, int8)


def verdict(model, features, int8=None):
    """Probabilities and scores of chips, from their first-view features: with `int8`, through that exit."""
    rough = model.opinion([int8[:, None]]) if model.int8 and int8 is not None else None
    answers, whole = Calibration(None, None, model.opinion([features[:, None]]), rough), Stage(1, 1)
    return settle(answers.verdicts, len(features), on_the_way(model.exits, whole, bool(rough)), whole)[:2]
