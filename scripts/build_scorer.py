"""Fit the scorer of vessels, and set the level of a strong lead, on simulated trails.

python scripts/build_scorer.py
python -m benchmarks.accuracy.sources     # measures it, on other vessels

Each case counts twice: with its source among the tracks, and without. The level is set on cases whose source
is a vessel that their scorer was not fitted on.
"""

import json
import sys
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from seaglint.attribution.drift import ExpectedDrift
from seaglint.attribution.pairings import Pairings
from seaglint.attribution.scorer import FITTED, Scorer
from seaglint.attribution.vessels import TrackFit, traffic_near

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.accuracy.sources import PLANE, as_scored
from benchmarks.simulated.trails import OTHERS, case

CASES, KEPT_PAIRINGS, FALSE_STRONG, PULL = 900, 40, 0.035, 0.003
"""The last pulls each parameter towards its default, so that none follows the simulation too closely."""
AGAINST_UNKNOWN = "any_bend", "any_bend_slope", "odds", "temper"
NAMES = [field.name for field in fields(Scorer) if field.name != "strong_from"]


class Evidence:
    """The likeliest pairings of every track in every case, which stay fixed while the scorer changes."""

    def __init__(self, cases, scorer):
        fits = [
            (number, place, slick, fit)
            for number, (slick, tracks) in enumerate(cases)
            for place, track in enumerate(tracks)
            if (fit := TrackFit.of(track, slick, ExpectedDrift(), scorer))
        ]
        rng, self.count = np.random.default_rng(0), len(cases)
        self.case, self.place, slicks, fits = zip(*fits, strict=True)
        # A sample by likelihood, with each row's weight, stands for the sum over all of them.
        chances = [softmax(fit.likelihoods * 0.7) for fit in fits]
        rows = [rng.choice(len(one), KEPT_PAIRINGS, p=one) for one in chances]
        self.weights = -np.log([one[own] * KEPT_PAIRINGS for one, own in zip(chances, rows, strict=True)])

        def gathered(part):
            return np.concatenate([part(fit)[own] for fit, own in zip(fits, rows, strict=True)])

        self.pairings = Pairings(
            *(gathered(lambda fit, n=f.name: getattr(fit.pairings, n)) for f in fields(Pairings))
        )
        self.misfits_m, self.unsure_m = (
            gathered(lambda fit: fit.misfits_m),
            gathered(lambda fit: fit.unsure_m),
        )
        self.bends_m = np.array([slick.bends_m for slick in slicks])
        self.sizes = np.array([(slick.length_m, slick.width_m, slick.taper) for slick in slicks]).T
        self.traffic = np.array([traffic_near(tracks, slick) for slick, tracks in cases])[list(self.case)]
        self.blur_m = np.repeat([fit.blur_m for fit in fits], KEPT_PAIRINGS)

    def log_odds(self, scorer):
        """(cases, tracks), with the source first."""
        length_m, width_m, taper = np.repeat(self.sizes, KEPT_PAIRINGS, 1)
        each = scorer.of_ends(self.pairings, length_m, self.blur_m, taper)
        each += scorer.of_bends(self.pairings.ages_s, self.misfits_m, self.unsure_m, length_m, width_m)
        summed = logsumexp(each.reshape(self.weights.shape) + self.weights, 1)
        table = np.full((self.count, OTHERS + 1), -np.inf)
        table[self.case, self.place] = scorer.log_odds(summed, self.bends_m, *self.sizes[:2], self.traffic)
        return table


def scores(table):
    return softmax(np.pad(table, ((0, 0), (0, 1))), 1)


def fitted(evidence, start):
    """First how candidates compare with each other, and then how they compare with an unknown source."""

    def of_ranks(table):
        return softmax(np.maximum(table, -500), 1)[:, 0]

    def of_both(table):
        return np.r_[scores(table)[:, 0], scores(table[:, 1:])[:, -1]]

    ranking = _best(
        evidence, replace(start, temper=1), [n for n in NAMES if n not in AGAINST_UNKNOWN], of_ranks
    )
    return _best(evidence, ranking, AGAINST_UNKNOWN, of_both)


def _best(evidence, start, names, chances_of_right):
    defaults = np.log([getattr(Scorer(), name) for name in names])

    def scorer_of(logs):
        return replace(start, **dict(zip(names, np.exp(logs).tolist(), strict=True)))

    def loss(logs):
        # The floor keeps the few hopeless cases from deciding.
        right = chances_of_right(evidence.log_odds(scorer_of(logs))) + 0.01
        return -np.log(right).mean() + PULL * np.sum((logs - defaults) ** 2)

    logs = np.log([getattr(start, name) for name in names])
    return scorer_of(minimize(loss, logs, method="L-BFGS-B", options={"maxiter": 15, "eps": 1e-4}).x)


def main():
    simulated = [case("fit", number) for number in range(CASES)]
    cases, scorer = [as_scored(one, PLANE) for one in simulated], Scorer()
    vessels = sorted({one.vessel for one in simulated})
    folds = np.array([vessels.index(one.vessel) % 2 for one in simulated])
    halves = [Evidence([cases[n] for n in np.flatnonzero(folds == fold)], scorer) for fold in (0, 1)]
    scorers = [fitted(half, scorer) for half in halves]
    held_out = np.vstack([half.log_odds(other) for half, other in zip(halves, scorers[::-1], strict=True)])
    level = np.quantile(scores(held_out[:, 1:])[:, :-1].max(1), 1 - FALSE_STRONG, method="higher")
    scorer = replace(fitted(Evidence(cases, scorers[0]), scorers[0]), strong_from=max(level, 0.5))
    FITTED.write_text(
        json.dumps({name: float(f"{value:.3g}") for name, value in asdict(scorer).items()}, indent=1) + "\n"
    )
    ranks = (held_out[:, 1:] >= held_out[:, :1]).sum(1)
    print(f"Held out: first {np.mean(ranks == 0):.3f}, top three {np.mean(ranks < 3):.3f}, ", end="")
    print(f"strong {np.mean(scores(held_out)[:, 0] >= scorer.strong_from):.3f}")


if __name__ == "__main__":
    main()
