"""A score from outside the package, added as docs/development.md says."""

from dataclasses import dataclass

import numpy as np
import pytest

import seaglint
from seaglint.openset.scores import SCORES
from seaglint.openset.scores.base import EmbeddingScore
from seaglint.readers.chip import read_chip
from seaglint.stored import stored


@stored("CentreDistance", centre="mean")
@dataclass(frozen=True)
class CentreDistance(EmbeddingScore):
    centre: np.ndarray

    @classmethod
    def fit(cls, data):
        return cls(data.embeddings.mean(0))

    def __call__(self, embeddings):
        return -np.linalg.norm(embeddings - self.centre, axis=1)


def test_an_added_score_trains_saves_loads_and_predicts(simulated, tiny, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(SCORES, "centre", CentreDistance)
        seaglint.train(simulated / "test", tmp_path, scores={"centre": 1}, **tiny | {"mixtures": 0})
        model, chips = seaglint.load(tmp_path), sorted((simulated / "train/oil").iterdir())[:8]
        scores = [one.score for one in model.predict(chips)]
    (encoder,), centre = model.encoders(), model.members[0].head.anchors.mean
    embeddings = encoder([encoder.preprocess(read_chip(chip)) for chip in chips], [0])[:, 0]
    assert np.corrcoef(scores, np.linalg.norm(embeddings - centre, axis=1))[0, 1] < -0.999
    with pytest.raises(seaglint.SeaglintError, match='"centre", which is not part of Seaglint'):
        seaglint.load(tmp_path)


def test_a_stored_type_must_give_each_field_a_key():
    with pytest.raises(TypeError, match="a key for each field"):
        stored("Other", middle="mean")(CentreDistance)
