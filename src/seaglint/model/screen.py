"""A test for featureless sea that costs a thirtieth of a network pass.

A chip's contrast is measured at five scales, and compared with that of the training chips of background sea.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import prepare
from seaglint.openset.arrays import Scores
from seaglint.openset.conformal import ConformalThreshold
from seaglint.stored import stored

Textures = NDArray[np.float32]
SIZE_PX, SCALES = 128, 5
PASS_RATE = 0.01
"""At most this share of the chips that show something would pass for plain."""
FEWEST_PLAIN, FEWEST_OTHERS = 20, 99


@stored("screen", mean="mean", deviation="deviation", limit="limit")
@dataclass(frozen=True, eq=False)
class Screen:
    mean: Textures
    deviation: Textures
    """Of the background chips' textures."""
    limit: float
    """A chip with less structure than this is plain."""

    @classmethod
    def fit(cls, plain: Textures, others: Textures) -> Self | None:
        """The `others` set the limit and nothing else, so it is conformal. None if the chips are too few."""
        if len(plain) < FEWEST_PLAIN or len(others) < FEWEST_OTHERS:
            return None
        screen = cls(plain.mean(0), np.maximum(plain.std(0), 0.01), 0)
        return replace(screen, limit=ConformalThreshold.fit(screen.structure(others), PASS_RATE).score)

    def tightened(self, others: Textures) -> Self:
        """With a limit that holds for these new chips too. Too few to set a rate, they must all fail."""
        limit = ConformalThreshold.fit(self.structure(others), PASS_RATE).score
        return replace(self, limit=min(self.limit, limit))

    def structure(self, textures: Textures) -> Scores:
        """A soft maximum of how far any measure lies above plain sea's. Smoother sea is only plainer."""
        return np.asarray(np.logaddexp.reduce((textures - self.mean) / self.deviation, -1), np.float32)


def texture(chip: Chip) -> Textures:
    """In logs: each scale's peak and trough over its deviation, and the coarser scales' own contrast."""
    pyramid = [prepare(chip, SIZE_PX)]
    for _ in range(SCALES + 1):
        image = pyramid[-1]
        pyramid.append(image.reshape(len(image) // 2, 2, -1, 2).mean((1, 3)))
    details = [pyramid[scale] - pyramid[scale + 2].repeat(4, 0).repeat(4, 1) for scale in range(SCALES)]
    logs = np.log(np.array([(one.std(), one.max(), -one.min()) for one in details]) + 1e-3)
    # The finest scales are mostly speckle, whose strength says nothing of the sea.
    measures = (logs[:, 1:] - logs[:, :1], logs[1:, 0] - logs[0, 0], logs[2:])
    return np.concatenate(measures, None, dtype=np.float32)
