"""A platform or a pipeline as the source: oil trails away from it, so it lies at one end of the slick.

Nothing was fitted here. The odds are set so that a platform at an end outweighs an ordinary fit of a track.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from seaglint.attribution.candidate import Candidate, compass
from seaglint.attribution.slick_line import SlickLine
from seaglint.findings.geometry import Geometry

REACH_M, END_M = 5000, 700
ODDS_AT_AN_END, ODDS_BESIDE, LINE_SHARE = 20, 0.3, 0.05
"""A pipeline or a field's outline passes near far more slicks by chance than a point does."""


def platform_candidates(names: Sequence[str], tree: shapely.STRtree, slick: SlickLine) -> Iterator[Candidate]:
    """`tree` holds the platforms' shapes, on the slick's plane."""
    line = shapely.linestrings(slick.points.real, slick.points.imag)
    for index in tree.query(line, "dwithin", REACH_M):
        shape = tree.geometries[index]
        place, end = min(
            (_nearest(shape, end) for end in slick.points[[0, -1]]), key=lambda p: abs(p[0] - p[1])
        )
        from_end_m, from_line_m = (
            max(m - slick.width_m / 2, 0) for m in (abs(end - place), line.distance(shape))
        )
        at_end, beside = ODDS_AT_AN_END * _falling(from_end_m), ODDS_BESIDE * _falling(from_line_m)
        middle = slick.points[len(slick.points) // 2]
        reason = (
            f"One end of the slick is {from_end_m / 1000:.1f} km from it, "
            f"and the slick trails to the {compass(middle - place)}."
            if at_end > beside
            else f"The slick passes {from_line_m / 1000:.1f} km from it, but does not end there."
        )
        odds = (at_end + beside) * (1 if shape.length < REACH_M else LINE_SHARE)
        yield Candidate("platform", names[index], names[index], float(np.log(odds)), reason, place)


def _nearest(shape: Geometry, end: complex) -> tuple[complex, complex]:
    return complex(*shapely.shortest_line(shape, shapely.Point(end.real, end.imag)).coords[0]), end


def _falling(distance_m: float) -> float:
    return float((1 + (distance_m / END_M) ** 2) ** -2)
