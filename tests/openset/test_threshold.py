import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seaglint.openset.conformal import ConformalThreshold

TIED_SCORES = st.lists(st.integers(-8, 8), min_size=1, max_size=250)
RATES = st.sampled_from([0, 0.001, 0.01, 0.05, 0.07, 0.1, 0.29, 0.5, 0.999])


def rejected_share(draw, n, rate, models=3000):
    return np.mean([ConformalThreshold.fit(draw(n), rate).rejects(draw(200)).mean() for _ in range(models)])


@pytest.mark.parametrize(
    ("n", "rate", "expected"),
    [(99, 0.01, 0.01), (964, 0.01, 9 / 965), (150, 0.05, 7 / 151), (19, 0.01, 0.05)],
)
def test_the_mean_false_unknown_rate_is_the_promised_one(n, rate, expected):
    rng = np.random.default_rng(0)
    assert rejected_share(lambda count: rng.gumbel(size=count), n, rate) == pytest.approx(expected, rel=0.08)


def test_tied_scores_never_break_the_promise():
    rng = np.random.default_rng(0)
    assert 0 < rejected_share(lambda count: rng.integers(0, 30, count), 99, 0.05, 1000) <= 0.05
    assert not ConformalThreshold.fit(np.zeros(200, np.float32), 0.5).rejects(np.zeros(1, np.float32))


@given(TIED_SCORES, RATES)
def test_a_chip_is_unknown_exactly_when_its_typicality_is_at_or_below_the_rate(calibration, rate):
    threshold = ConformalThreshold.fit(np.float32(calibration) / 10, rate)
    scores = np.arange(-9, 9.5, 0.5, dtype=np.float32) / 10
    expected = np.array([1 + (threshold.scores <= s).sum() for s in scores]) / (len(calibration) + 1)
    assert np.array_equal(threshold.typicality(scores), expected)
    assert np.array_equal(threshold.rejects(scores), expected <= threshold.rate)


@pytest.mark.parametrize("percent", range(1, 100, 7))
def test_rounding_loses_no_rank(percent):
    scores = np.arange(99, dtype=np.float32)
    assert ConformalThreshold.fit(scores, percent / 100).rejects(scores - 0.5).sum() == percent


def test_too_few_chips_give_the_rate_that_they_support_and_say_so():
    few, enough = (ConformalThreshold.fit(np.arange(n, dtype=np.float32), 0.01) for n in (24, 99))
    assert (few.rate, enough.rate) == (0.04, 0.01)
    assert "at most 4 in 100" in few.promise()
    assert "1% needs 99" in few.promise()
    assert "at most 1 in 100" in enough.promise()
    assert "needs" not in enough.promise()


def test_rate_zero_never_answers_unknown():
    threshold = ConformalThreshold.fit(np.arange(5, dtype=np.float32), 0)
    assert not threshold.rejects(np.float32([-3e38, 0])).any()
    assert "no chip is called unknown" in threshold.promise()
