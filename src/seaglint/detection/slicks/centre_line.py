"""The line along a feature from end to end: the longest of the shortest paths through its pixels."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from seaglint.detection.slicks.outliner.inputs import Mask
from seaglint.scenes.multilook import block_sums

Points = NDArray[np.float64]
"""Rows and columns, counted from the image's outer corner: a pixel's centre is its index + 0.5."""
MAX_NODES = 6000


def centre_line(mask: Mask, pixel_m: tuple[float, float]) -> Points:
    """Of a connected mask. Bends smaller than the feature's width, and the pixels' steps, are left out."""
    factor = int(np.sqrt(np.count_nonzero(mask) / MAX_NODES)) + 1
    coarse = np.pad(block_sums(mask, factor, factor) > 0, 1)
    scale = np.array(pixel_m) / min(pixel_m)
    points = np.argwhere(coarse)
    depth = ndimage.distance_transform_edt(coarse, scale)[coarse]
    starts, stops, lengths = _edges(coarse, points, scale)
    firsts = np.searchsorted(starts, np.arange(len(points) + 1)).astype(np.int32)

    def graph(weights: Points) -> Any:
        return csr_array((weights, stops.astype(np.int32), firsts), (len(points),) * 2)

    shortest = graph(lengths)
    first = int(dijkstra(shortest, indices=0).argmax())
    path = [int(dijkstra(shortest, indices=first).argmax())]
    # Dearer steps near the edge keep the path from cutting the corners of a bend.
    inner = graph(lengths * (1 + 2 / (depth[starts] + depth[stops])))
    _, previous = dijkstra(inner, indices=first, return_predecessors=True)
    while path[-1] != first:
        path.append(previous[path[-1]])
    line = points[path if len(path) > 1 else path * 2] * scale
    tolerance = max(1.0, 0.5 * float(np.median(depth[path])))
    line = shapely.get_coordinates(shapely.simplify(shapely.LineString(line), tolerance))
    return np.asarray((line / scale - 0.5) * factor)


def along(line: Points, shares: list[float] | Points) -> Points:
    """The points at these shares of a line's length."""
    reached = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    return np.column_stack([np.interp(np.multiply(shares, reached[-1]), reached, axis) for axis in line.T])


def length_px(line: Points) -> float:
    return float(np.hypot(*np.diff(line, axis=0).T).sum())


def _edges(
    mask: Mask, points: NDArray[np.intp], scale: Points
) -> tuple[NDArray[np.intp], NDArray[np.intp], Points]:
    """Each step from a pixel to its neighbour, in the order of the pixels, with its length."""
    index = np.full(mask.shape, -1)
    index[mask] = np.arange(len(points))
    steps = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
    neighbours = index[tuple(np.moveaxis(points[:, None] + steps, -1, 0))]
    starts, ways = np.nonzero(neighbours >= 0)
    return starts, neighbours[starts, ways], np.hypot(*(steps * scale).T)[ways]
