"""Read more of a scene where a slick in the area runs out of the part that was read."""

from collections.abc import Iterable

import numpy as np
import shapely

from seaglint.findings.slick import Slick
from seaglint.scenes.scene import Scene
from seaglint.scenes.window import Bounds

GAP_M = 3000
"""A slick that ends this near to the edge may go on after a gap."""
TRAIL_WIDTHS = 12
"""A trail that crosses all that was read looks like a seam, so it is followed even as a look-alike."""


def bounds_for_whole_slicks(scene: Scene, features: Iterable[Slick]) -> Bounds | None:
    """What was read, doubled towards each side that cuts a slick. None if no side does."""
    outlines = [
        one.outline
        for one in features
        if one.assessment.grade or one.measures.length_m**2 >= TRAIL_WIDTHS * one.measures.area_m2
    ]
    if not outlines:
        return None
    band, bounds, is_cut = scene.band, [], False
    places, spacing = (
        band.grid.locate(*shapely.get_coordinates(outlines).T),
        band.spacing.at(scene.rows.start),
    )
    for at, read, size, pixel_m in zip(places, (scene.rows, scene.columns), band.shape, spacing, strict=True):
        before = read.start > 0 and np.nanmin(at) < read.start + GAP_M / pixel_m
        after = read.stop < size and np.nanmax(at) > read.stop - GAP_M / pixel_m
        # Reading adds its margin of one tile again.
        length, margin = read.stop - read.start, scene.tile_km * 1000 / pixel_m
        low, high = read.start - before * length, read.stop + after * length
        bounds.append((max(low, 0) + margin, min(high, size) - margin))
        is_cut |= bool(before or after)
    return bounds if is_cut else None
