"""Features of many chips, computed once, from which `quick` models of any subset are fitted."""

import numpy as np
from common import share_features

from seaglint.chips.chip import Reading
from seaglint.model.parts import Calibration, Int8
from seaglint.openset.early import Stage, on_the_way, settle
from seaglint.training.corpus import Vocabulary, read_corpus
from seaglint.training.course import Course
from seaglint.training.fitting import cross_fit, folds
from seaglint.training.quicken import int8_features, make_int8
from seaglint.training.recipe import load_recipe
from seaglint.training.train import assemble


class Pool:
    """A subset's model has that subset's share of the pool's hardened copies, and the pool's int8 network.

    All else is as in `train`.
    """

    def __init__(self, tables, **settings):
        share_features()
        corpus = read_corpus(tables, Reading())
        self.course = Course(corpus, Vocabulary.of(corpus.labels, (), {}), load_recipe(**settings))
        (self.backbone,) = self.course.backbones()
        chips = range(len(corpus.examples))
        self.ledger = self.course.ledger(chips)
        self.rows = self.course.rows(self.course.extraction(self.backbone), chips, 1)
        self.features = self.rows[: len(chips)]
        self.graph = make_int8(self.course, self.backbone, chips)
        self.int8 = int8_features(self.course, self.backbone, self.graph, chips)
        self.labels, self.groups = np.array(corpus.labels), corpus.groups

    def model(self, kept, seed=0):
        ledger = self.ledger.where(kept)
        vocabulary = Vocabulary.of(ledger.labels, (), {})
        allowed, rows = vocabulary.allowed(ledger.labels), self.rows[kept[self.ledger.row_chips]]
        rough, int8 = (None, None) if self.int8 is None else (self.int8[kept], Int8(self.graph, None))
        fold = folds(ledger, allowed, seed)
        fitted = cross_fit(self.course.recipe.method, rows, ledger, allowed, fold, int8=rough)
        spec = self.course.spec().model_copy(update={"classes": vocabulary.classes})
        return assemble(spec, [self.backbone], [fitted], ledger, int8)


def verdict(model, features, int8=None):
    """Probabilities and scores of chips, from their first-view features: with `int8`, through that exit."""
    rough = model.opinion([int8[:, None]]) if model.int8 and int8 is not None else None
    answers, whole = Calibration(None, None, model.opinion([features[:, None]]), rough), Stage(1, 1)
    return settle(answers.verdicts, len(features), on_the_way(model.exits, whole, bool(rough)), whole)[:2]
