"""How likely a slick is under each pairing with a track: a Gaussian process for the drift, with heavy tails.

The drift is a steady current, a tide, and eddies that differ from place to place. It decides how far the two
ends may lie from the track, and how much the slick may bend away from the drifted stretch. The likelihood is
summed over all pairings, and compared with that of a slick whose source is not in the files.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.attribution.pairings import Pairings
from seaglint.attribution.slick_line import MODES
from seaglint.readers.geolocation import Floats

FITTED = Path(__file__).with_name("scorer.json")
TIDE = 2 * np.pi / (12.42 * 3600)
DEGREES_OF_FREEDOM, USUAL_TRAFFIC = 6, 20
NARROW_HEAD, CLEAR_TAPER = 0.7, 0.25
"""How much it counts that the head is the narrower end. It is not fitted: real slicks taper less surely."""
_HALF_WAVES = np.arange(1, MODES + 1)


@dataclass(frozen=True)
class Scorer:
    """`scripts/build_scorer.py` fits these, starting from the defaults. All are positive."""

    steady_ms: float = 0.18
    tide_ms: float = 0.07
    eddy_ms: float = 0.03
    eddy_m: float = 8000
    """The deviation of each part of the drift, east and north, and the distance over which eddies differ."""
    end_m: float = 100
    """How well an end of a slick is known."""
    bend_m: float = 25
    bend_ms: float = 0.01
    bend_slope: float = 1.0
    """The deviation of a bend 10 km long: in fresh oil, as it grows with age, and as it grows with length."""
    silence: float = 0.3
    silence_bend: float = 0.4
    """The share of a vessel's uncertainty in a gap that counts, for an end and for the longest bend."""
    noise_slope: float = 0.5
    """How fast the errors of a centre line fall towards shorter bends."""
    folded: float = 0.1
    folded_m: float = 400
    """The weight of a centre line that is not the trail's, as where that folds back, and its longest bend."""
    age_s: float = 4 * 3600
    discharge_s: float = 2 * 3600
    ongoing_s: float = 3600
    """The scales of the head's age and of a discharge's length, and the weight of one that goes on."""
    any_bend: float = 0.06
    any_bend_slope: float = 1.8
    """The bends of a slick from an unknown source, as shares of its length."""
    odds: float = 1.0
    temper: float = 1.0
    """These turn the ratio of the likelihoods into odds."""
    strong_from: float = 0.9
    """The score from which a lead is strong. It is set on held-out cases."""

    def of_ends(
        self, pairings: Pairings, length_m: Any, blur_m: Any, taper: Any, spread: Any = 1.0
    ) -> Floats:
        """The log-likelihood of where the ends lie. `spread` narrows the drift, if some of it is known."""
        young, old = pairings.ages_s.T
        head, tail = pairings.drifts_m.T
        steady, tide = (spread * self.steady_ms) ** 2, (spread * self.tide_ms / TIDE) ** 2

        def covariance(first: Floats, second: Floats, apart_m: Any) -> Any:
            turned = 1 - np.cos(TIDE * first) - np.cos(TIDE * second) + np.cos(TIDE * (first - second))
            return (
                first * second * (steady + self.eddy_ms**2 * np.exp(-apart_m / self.eddy_m)) + tide * turned
            )

        noise = self.end_m**2 + blur_m**2 + (self.silence * pairings.unsure_m.T) ** 2
        first, second = covariance(young, young, 0) + noise[0], covariance(old, old, 0) + noise[1]
        both = covariance(young, old, length_m)
        rest = second - both**2 / first
        squares = np.abs(head) ** 2 / first + np.abs(tail - both / first * head) ** 2 / rest
        when = pairings.spans_s[:, 0] * np.exp(-young / self.age_s) + self.ongoing_s * (young == 0)
        prior = np.log(when * pairings.spans_s[:, 1] / 3600**2) - (old - young) / self.discharge_s
        prior += NARROW_HEAD * np.tanh(np.where(pairings.head_is_last, -taper, taper) / CLEAR_TAPER)
        return np.asarray(prior - np.log(first * rest / 1e12) + _heavy_tailed(squares, 4))

    def of_bends(
        self, ages_s: Floats, misfits_m: Floats, unsure_m: Floats, length_m: Any, width_m: Any
    ) -> Floats:
        """The log-likelihood of how the slick bends away from each drifted stretch."""
        bend_km = np.reshape(length_m, (-1, 1)) / _HALF_WAVES / 1000
        grown = (self.bend_ms * ages_s.mean(1))[:, None] * (bend_km / 10) ** self.bend_slope
        tidal = (self.tide_ms * TIDE * np.diff(ages_s) ** 2 / 8) / _HALF_WAVES**3
        unheard = self.silence_bend * unsure_m[:, None] / _HALF_WAVES**1.3
        variances = grown**2 + tidal**2 + unheard**2 + self._noise(length_m, width_m)
        wrong = variances + self.folded_m**2 * bend_km / 10 / _HALF_WAVES
        return np.asarray(
            np.logaddexp(
                _of_amplitudes(misfits_m, variances), np.log(self.folded) + _of_amplitudes(misfits_m, wrong)
            )
        )

    def log_odds(self, summed: Any, own_bends_m: Floats, length_m: Any, width_m: Any, traffic: Any) -> Any:
        """Against a source that is not in the files. `summed` is the log of the sum over all pairings.

        The more vessels are in the `traffic` nearby, the more will fit by chance.
        """
        usual = self.any_bend * np.reshape(length_m, (-1, 1)) / _HALF_WAVES**self.any_bend_slope
        unknown = _of_amplitudes(np.atleast_2d(own_bends_m), usual**2 + self._noise(length_m, width_m))
        return np.log(self.odds * USUAL_TRAFFIC / (traffic + 2)) + self.temper * (
            summed - unknown + 2 * np.log(length_m / 1000)
        )

    def _noise(self, length_m: Any, width_m: Any) -> Any:
        """A centre line is known to a share of the slick's width, and of its length."""
        longest = self.bend_m**2 * (1 + (width_m / 300) ** 2 + (length_m / 10_000) ** 2)
        return np.reshape(longest, (-1, 1)) / _HALF_WAVES ** (2 * self.noise_slope)


@cache
def fitted_scorer() -> Scorer:
    return Scorer(**json.loads(FITTED.read_text()))


def _of_amplitudes(amplitudes_m: Floats, variances: Floats) -> Floats:
    squares = (amplitudes_m**2 / variances).sum(1)
    return np.asarray(_heavy_tailed(squares, MODES) - np.log(variances).sum(1) / 2)


def _heavy_tailed(squares: Floats, dimensions: int) -> Floats:
    """Student's t, without its constant."""
    return -(DEGREES_OF_FREEDOM + dimensions) / 2 * np.log1p(squares / DEGREES_OF_FREEDOM)
