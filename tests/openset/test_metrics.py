import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from seaglint.openset import metrics

tied_scores = st.lists(st.integers(-8, 8), min_size=1, max_size=60)


def as_sklearn(known, unknown):
    return [1] * len(known) + [0] * len(unknown), [*known, *unknown]


@given(tied_scores, tied_scores)
def test_auroc_matches_sklearn_with_ties(known, unknown):
    assert metrics.auroc(known, unknown) == pytest.approx(roc_auc_score(*as_sklearn(known, unknown)))


@given(tied_scores, tied_scores)
def test_fpr95_is_the_share_of_unknowns_accepted_when_95_percent_of_knowns_are(known, unknown):
    fpr, tpr, _ = roc_curve(*as_sklearn(known, unknown), drop_intermediate=False)
    assert metrics.fpr95(known, unknown) == pytest.approx(fpr[np.argmax(tpr >= 0.95)])


@pytest.mark.parametrize(("rate", "expected"), [(0, 0), (0.01, 0.25), (0.28, 0.25), (0.29, 0.5), (1, 1)])
def test_recall_is_taken_where_at_most_the_rate_of_knowns_is_rejected(rate, expected):
    assert metrics.recall_at(np.arange(100), [0.5, 28.5, 29.5, 200], rate) == expected


@pytest.mark.parametrize("unknown", [[], [np.nan, 1]])
def test_missing_scores_are_refused(unknown):
    with pytest.raises(ValueError, match="at least one of each"):
        metrics.auroc([1, 2], unknown)


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 20), (7, 20), (20, 20), (990, 1000)])
def test_a_share_has_wilsons_interval(hits, n):
    wilson = stats.binomtest(hits, n).proportion_ci(method="wilson")
    figure = metrics.wilson_interval(hits, n)
    assert (figure.value, figure.low, figure.high) == pytest.approx((hits / n, wilson.low, wilson.high))


def test_balanced_accuracy_matches_sklearn():
    rng = np.random.default_rng(0)
    truth, answers = rng.choice(list("abc"), 200, p=[0.8, 0.15, 0.05]), rng.choice(list("abc"), 200)
    expected = pytest.approx(balanced_accuracy_score(truth, answers))
    assert metrics.balanced_accuracy(truth, answers) == expected
    assert metrics.balanced_accuracy_interval(truth, answers).value == expected


def test_ten_perfect_chips_claim_no_certainty():
    known, unknown, labels = [5, 6, 7, 8, 9], [0, 1, 2, 3, 4], list("aaaaabbbbb")
    for figure in metrics.auroc_interval(known, unknown), metrics.balanced_accuracy_interval(labels, labels):
        assert figure.value == figure.high == 1
        assert 0.5 < figure.low < 0.8
    missed = metrics.fpr95_interval(known, unknown)
    assert missed.value == missed.low == 0
    assert missed.high > 0.4


def test_intervals_hold_the_true_value_of_two_normals(monkeypatch):
    monkeypatch.setattr(metrics, "RESAMPLES", 200)
    rng, held = np.random.default_rng(1), []
    truths = stats.norm.cdf(2 / np.sqrt(2)), stats.norm.sf(2 + stats.norm.ppf(0.05))
    for _ in range(60):
        known, unknown = rng.normal(2, 1, 200), rng.normal(0, 1, 40)
        figures = metrics.auroc_interval(known, unknown), metrics.fpr95_interval(known, unknown)
        held.append([figure.low <= true <= figure.high for figure, true in zip(figures, truths, strict=True)])
        assert figures[0].high - figures[0].low < 0.16
    assert np.mean(held, axis=0).min() >= 0.9


def test_an_interval_repeats_whatever_the_order_of_the_chips():
    known, unknown = np.random.default_rng(2).normal([[1], [0]], 1, (2, 80))
    assert metrics.fpr95_interval(known, unknown) == metrics.fpr95_interval(known[::-1], unknown[::-1])


def test_reliability_bins_match_sklearn():
    rng = np.random.default_rng(3)
    confidence = np.append(rng.uniform(0.3, 1, 500), 1)
    correct = rng.random(501) < confidence**2
    accuracy, stated = calibration_curve(correct, confidence, n_bins=10)
    bins = metrics.reliability(confidence, correct)
    assert [one.accuracy.value for one in bins] == pytest.approx(accuracy)
    assert [one.confidence for one in bins] == pytest.approx(stated)


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    error = metrics.expected_calibration_error([0.95, 0.95, 0.95, 0.55], [True, True, False, True])
    assert error == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.45)
