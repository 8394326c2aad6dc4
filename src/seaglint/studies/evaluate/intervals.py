"""95% intervals for chips that come in groups, within which they are not independent."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Indices
from seaglint.openset.metrics import RESAMPLES, Estimate, wilson_interval

Hits = NDArray[np.bool_]
Estimates = Mapping[str, Estimate | None]


def design_effect(hits: Hits, groups: Indices) -> float:
    """How many chips tell as much about the share of `hits` as one independent chip would: Kish 1965."""
    group = np.unique(groups, return_inverse=True)[1]
    sizes, count = np.bincount(group), len(hits)
    most = float(np.square(sizes).sum()) / max(count, 1)  # As if a group's chips all agreed.
    if (evidence := min(len(sizes), 1 + int(hits.sum()), 1 + int((~hits).sum()))) < 2:
        return most
    value = float(hits.mean())
    spread = float(np.square(np.bincount(group, hits) - value * sizes).sum()) * len(sizes) / (len(sizes) - 1)
    measured = min(most, max(1, spread / (count * value * (1 - value))))
    # Few groups, or few mistakes, say little of how mistakes cluster.
    return measured + (most - measured) / evidence


def share(hits: Hits, among: Hits, groups: Indices) -> Estimate | None:
    """The share of `among` that are `hits`, with Wilson's interval on the effective sample size."""
    if not among.any():
        return None
    value, effective = float(hits[among].mean()), among.sum() / design_effect(hits[among], groups[among])
    return replace(wilson_interval(value * effective, effective), value=value)


def stretched(one: Estimate, factor: float) -> Estimate:
    low, high = (min(1.0, max(0.0, one.value + factor * (end - one.value))) for end in (one.low, one.high))
    return Estimate(one.value, low, high)


def widened_by_group(
    estimates: Estimates, values: Callable[[Indices], Mapping[str, float]], groups: Indices
) -> Estimates:
    """Each of `estimates`, spanning also a bootstrap of whole groups. `values` measures some rows."""
    group = np.unique(groups, return_inverse=True)[1]
    if (count := int(group.max(initial=-1)) + 1) == len(group):
        return estimates
    rng, rows = np.random.default_rng(0), np.arange(len(group))
    times = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    draws = [values(rows.repeat(drawn[group])) for drawn in times]

    def widened(name: str, one: Estimate) -> Estimate:
        low, high = np.quantile([draw[name] for draw in draws if name in draw], [0.025, 0.975]).tolist()
        return Estimate(one.value, min(one.low, low), max(one.high, high))

    return {name: one and widened(name, one) for name, one in estimates.items()}


def flat(estimates: Estimates) -> dict[str, Any]:
    """As metrics.json holds them."""
    values = {name: one and one.value for name, one in estimates.items()}
    return {**values, "intervals": {name: one and [one.low, one.high] for name, one in estimates.items()}}
