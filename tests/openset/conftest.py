import numpy as np
import pytest

from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Targets
from seaglint.openset.head import OpenSetHead
from seaglint.openset.training_data import TrainingData, TrainingRows


@pytest.fixture
def clusters():
    """Gaussian embeddings about fixed class centres, and their labels."""

    def draw(sizes, seed=0, dimensions=16, apart=1.5):
        centres = np.random.default_rng(99).normal(0, apart, (len(sizes), dimensions)) + 1
        labels = np.repeat(np.arange(len(sizes)), sizes)
        noise = np.random.default_rng(seed).normal(size=(len(labels), dimensions))
        return (centres[labels] + noise).astype(np.float32), labels

    return draw


@pytest.fixture
def training_set():
    """The quantised embeddings, and training rows for all of its rows."""

    def make(embeddings, labels):
        allowed = labels[:, None] == np.arange(labels.max() + 1)
        return QuantisedEmbeddings.of(embeddings), TrainingRows(
            np.arange(len(labels)), Targets.of(allowed), np.ones(len(labels), bool)
        )

    return make


@pytest.fixture
def fit_head():
    def fit(config, quantised, rows, layer=None):
        return OpenSetHead.fit(
            TrainingData(config, Anchors.fit(quantised, rows.rows, rows.targets), rows, layer)
        )

    return fit
