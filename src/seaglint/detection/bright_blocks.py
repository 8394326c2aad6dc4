"""The pixels of a scene's few bright blocks, kept while it is read, so that hulls need no second reading."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from seaglint.detection.hulls import COARSEST_PIXEL_M
from seaglint.readers.lut import Plane
from seaglint.scenes.multilook import Strip

LEAST_RATIO, NEIGHBOURS = 1.7, 15
"""A block is kept if its brightest 2 x 2 pixels are that far above the median of so many beside it."""
MOST_KEPT_SHARE, MOST_KEPT = 0.1, 32
"""Of a row, by the larger. It bounds the memory that towns take."""


class BrightBlocks:
    def __init__(self) -> None:
        self._tops: list[int] = []
        self._rows: list[tuple[NDArray[np.intp], Plane]] = []
        """For each row of blocks: their first columns, and their power as (rows, blocks, columns)."""

    def keep(self, strip: Strip, top: int, bottom: int, side: int, brightest: Plane) -> None:
        """`brightest` has a value for each block of `side` columns."""
        from scipy.ndimage import median_filter

        if max(strip.band.spacing.at(strip.top)) > COARSEST_PIXEL_M:
            return
        ratios = brightest / np.maximum(median_filter(brightest, NEIGHBOURS, mode="mirror"), 1e-30)
        kept = np.argsort(-ratios)[: max(round(MOST_KEPT_SHARE * len(ratios)), MOST_KEPT)]
        lefts = side * kept[ratios[kept] > LEAST_RATIO]
        columns = np.minimum(lefts[:, None] + np.arange(side), strip.values.shape[1] - 1)
        self._tops.append(strip.top + top)
        self._rows.append((strip.left + lefts, np.nan_to_num(strip.power((slice(top, bottom), columns)))))

    def around(self, line: int, pixel: int, down: int, across: int) -> Plane | None:
        """The power within that reach of a pixel, with 0 where none was kept. None if its own was not."""
        power, top, left = np.zeros((2 * down + 1, 2 * across + 1), np.float32), line - down, pixel - across
        for index in range(max(bisect_right(self._tops, top) - 1, 0), bisect_right(self._tops, line + down)):
            lefts, blocks = self._rows[index]
            rows = self._tops[index] - top + np.arange(len(blocks))
            columns = (lefts[:, None] - left + np.arange(blocks.shape[2])).ravel()
            within = (rows >= 0) & (rows < len(power)), (columns >= 0) & (columns < power.shape[1])
            values = blocks.reshape(len(rows), len(columns))[np.ix_(*within)]
            power[np.ix_(rows[within[0]], columns[within[1]])] = values
        return power if power[down, across] else None
