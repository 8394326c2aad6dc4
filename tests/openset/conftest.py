import numpy as np
import pytest

from seaglint.openset.anchors import QuantisedEmbeddings
from seaglint.openset.training_data import TrainingRows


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
            np.arange(len(labels)), allowed, np.ones(len(labels), bool)
        )

    return make
