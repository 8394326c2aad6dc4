"""Which chips each epoch draws, and the learning rate as a share of the recipe's."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Allowed

WARM_UP_SHARE = 0.1
PLATEAU_EPOCHS = 3


def draw_epoch(allowed: Allowed, rng: np.random.Generator) -> NDArray[np.intp]:
    """One epoch's rows, shuffled. A class's share goes as the root of its size, so small ones are learned."""
    _, kind, sizes = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
    order = rng.permutation(len(kind))
    reach = np.cumsum(sizes[kind[order]] ** -0.5)
    # Evenly spaced draws: equal classes give every row exactly once.
    marks = (np.arange(len(kind)) + 0.5) * reach[-1] / len(kind)
    return rng.permutation(order[np.searchsorted(reach, marks)])


def cosine(step: int, steps: int) -> float:
    """A linear warm-up, then half a cosine down to 0."""
    warm_up = max(1.0, WARM_UP_SHARE * steps)
    if step < warm_up:
        return min(1.0, (step + 1) / warm_up)
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2


def plateau(validation_losses: Sequence[float]) -> float:
    """Halved each time that the loss has not fallen for three epochs."""
    share, best, bad = 1.0, math.inf, 0
    for loss in validation_losses:
        best, bad = min(best, loss), 0 if loss < best else bad + 1
        if bad == PLATEAU_EPOCHS:
            share, bad = share / 2, 0
    return share
