"""Features of many chips, computed once, from which `quick` models of any subset are fitted."""

import numpy as np
from common import share_features

from seaglint.chips.chip import Reading
from seaglint.training.corpus import Vocabulary, read_corpus
from seaglint.training.course import Course
from seaglint.training.fitting import cross_fit, folds
from seaglint.training.recipe import load_recipe
from seaglint.training.train import assemble


class Pool:
    """A subset's model has that subset's share of the pool's hardened copies. All else is as in `train`."""

    def __init__(self, tables, **settings):
        share_features()
        corpus = read_corpus(tables, Reading())
        self.course = Course(corpus, Vocabulary.of(corpus.labels, (), {}), load_recipe(**settings))
        (self.backbone,) = self.course.backbones()
        chips = range(len(corpus.examples))
        self.ledger = self.course.ledger(chips)
        self.rows = self.course.rows(self.course.extraction(self.backbone), chips, 1)
        self.features = self.rows[: len(chips)]
        self.labels, self.groups = np.array(corpus.labels), corpus.groups

    def model(self, kept, seed=0, method=None):
        ledger = self.ledger.where(kept)
        vocabulary = Vocabulary.of(ledger.labels, (), {})
        allowed, rows = vocabulary.allowed(ledger.labels), self.rows[kept[self.ledger.row_chips]]
        fitted = cross_fit(
            method or self.course.recipe.method, rows, ledger, allowed, folds(ledger, allowed, seed)
        )
        spec = self.course.spec().model_copy(update={"classes": vocabulary.classes})
        return assemble(spec, [self.backbone], [fitted], ledger)


def verdict(model, features):
    """Probabilities and scores of chips, from their first-view features."""
    return model.opinion([features[:, None]]).verdict(1)
