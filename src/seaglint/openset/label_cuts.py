"""When a chip has a second label: one cut for each class, on its one-vs-rest output."""

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Logits

FALSE_LABEL_RATE = 0.08
"""Of held-out chips, the share that may get a second label which they lack. The classes share it."""
LOWEST_CUT = 0.25


def fit_cuts(outputs: Logits, present: NDArray[np.bool_], eligible: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From held-out chips. A commoner class has more of the rate, since it is the likelier to be missed."""
    lacking = ~present & (np.arange(present.shape[1]) != outputs.argmax(1)[:, None])
    # A training set is often mostly one class, and the sea is not: no class weighs over half of the rest.
    sizes = present.sum(0)[present.argmax(1)]
    weights = np.minimum(1, np.maximum(len(present) - sizes, 1) / (2 * sizes))
    shares = np.sqrt(weights @ present + 1) * eligible
    cuts = np.full(len(shares), LOWEST_CUT, np.float32)
    for index, rate in enumerate(FALSE_LABEL_RATE * shares / shares.sum()):
        order = np.argsort(-outputs[:, index])
        too_many = np.cumsum((weights * lacking[:, index])[order]) > rate * weights.sum()
        if too_many.any():
            cuts[index] = max(LOWEST_CUT, outputs[order[too_many.argmax()], index])
    return cuts
