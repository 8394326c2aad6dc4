import numpy as np
import pytest
from scipy.special import softmax

from seaglint.openset.arrays import Targets
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import RawScores
from seaglint.openset.scores import SCORES
from seaglint.openset.training_data import HeadConfig
from seaglint.runtime.backbone import lay_out

BLOCKS = lay_out({"penultimate": 12, "texture": 4})


def test_probabilities_recover_a_planted_temperature_and_bias():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 0.3, (6000, 3)).astype(np.float32)
    truth = softmax(6 * logits + [1, 0, -1], 1)
    allowed = rng.multinomial(1, truth).astype(bool)
    fusion = Fusion.fit({"energy": 1}, RawScores(logits, {}), Targets.of(allowed))
    assert np.abs(fusion.probabilities(RawScores(logits, {})) - truth).max() < 0.04


def test_absent_labels_do_not_bias_the_probabilities():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 0.3, (6000, 3)).astype(np.float32)
    truth = softmax(6 * logits.astype(float), 1)
    allowed = rng.multinomial(1, truth).astype(bool)
    allowed[~allowed[:, 0] & (np.arange(6000) % 2 == 0)] = [False, True, True]
    fusion = Fusion.fit({"energy": 1}, RawScores(logits, {}), Targets.of(allowed))
    assert np.abs(fusion.probabilities(RawScores(logits, {})) - truth).max() < 0.04


def test_a_small_faultless_sample_does_not_give_certainty():
    allowed = np.tile(np.eye(2, dtype=bool), (10, 1))
    raw = RawScores(allowed.astype(np.float32), {})
    confidence = Fusion.fit({"energy": 1}, raw, Targets.of(allowed)).probabilities(raw).max(1)
    assert confidence == pytest.approx(1 - 0.5 / 21, abs=0.005)


def test_scores_are_weighted_on_one_scale_whatever_their_units():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 400)).astype(np.float32)
    allowed = np.tile(np.eye(2, dtype=bool), (200, 1))
    raw = RawScores(allowed.astype(np.float32), {"mahalanobis": 1000 * a - 5000, "distance": b})
    fusion = Fusion.fit({"mahalanobis": 1, "distance": 0.3}, raw, Targets.of(allowed))
    a, b = ((x - np.median(x)) / np.ptp(np.percentile(x, (25, 75))) for x in (a, b))
    assert fusion.score(raw) == pytest.approx(a + 0.3 * b, abs=1e-4)


def test_the_texture_guard_is_silent_on_usual_chips_and_only_ever_lowers_a_score():
    allowed = np.tile(np.eye(2, dtype=bool), (50, 1))
    usual = RawScores(
        allowed.astype(np.float32), {"texture_guard": np.linspace(-1, 1, 100, dtype=np.float32)}
    )
    fusion = Fusion.fit({"texture_guard": 10}, usual, Targets.of(allowed))
    assert not fusion.score(usual).any()
    odd = RawScores(usual.logits[:2], {"texture_guard": np.float32([-4.5, 9])})
    assert fusion.score(odd) == pytest.approx([-25, 0], abs=1e-3)


@pytest.mark.parametrize("classifier", ["kernel", "linear"])
@pytest.mark.parametrize("name", SCORES)
def test_swapping_two_class_names_changes_no_score(clusters, training_set, fit_head, classifier, name):
    embeddings, labels = clusters([90, 30], apart=0.6)
    held_out, _ = clusters([90, 30], seed=1, apart=0.6)
    new = np.random.default_rng(2).normal(1, 3, (100, 16)).astype(np.float32)
    answers = []
    for named in (labels, 1 - labels):
        quantised, training_rows = training_set(embeddings, named)
        head = fit_head(HeadConfig(BLOCKS, classifier, {name: 1}), quantised, training_rows)
        fusion = Fusion.fit({name: 1}, head(held_out), training_rows.targets)
        answers.append((fusion.score(head(new)), fusion.probabilities(head(new))))
    (score, probabilities), (swapped_score, swapped_probabilities) = answers
    assert score.std() > 0 or name == "outlier_exposure"
    assert swapped_score == pytest.approx(score, abs=2e-3)
    assert swapped_probabilities[:, ::-1] == pytest.approx(probabilities, abs=2e-3)
