"""From the outliner's pixels to objects: pieces of one broken trail are joined, and neighbours stay apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from seaglint.detection.slicks.centre_line import Points, along, centre_line, length_px
from seaglint.detection.slicks.outliner.inputs import Mask, Plane
from seaglint.detection.slicks.outliner.scales import EDGE_LOGIT, EIGHT_WAYS, SEED_LOGIT, Window

MIN_PIECE_PX = 6
MIN_OBJECT_PX = 24
DOUBTFUL_EDGE_LOGIT, DOUBTFUL_SEED_LOGIT = -2.0, -0.5
"""A lone film looks like oil, so the outliner doubts both. Such a feature is left to the grader."""
TOUCHING_PX = 4.5
"""Pieces nearer than this are one object, however they lie."""
LONGEST_GAP_PX = 60
MAX_TURN_DEG = 35
"""Across a longer gap, a piece must point at the next to within this."""
Piece = tuple[Window, Mask]
Bridge = tuple[int, int, Points]
"""Two pieces, and the two points between which they join."""


@dataclass(frozen=True, eq=False)
class DarkObject:
    window: Window
    mask: Mask
    """Its pixels within `window` of the image."""
    centre_line: Points
    """From one end to the other, across any gaps, in the image's rows and columns."""
    strength: float
    """The outliner's log-odds, on the surest tenth of its pixels."""
    doubtful: bool = False
    """Such an object is listed only if it is graded as a slick, or is a long trail."""

    @cached_property
    def pixels(self) -> NDArray[np.intp]:
        return np.asarray(np.argwhere(self.mask) + [span.start for span in self.window])

    @cached_property
    def length_px(self) -> float:
        return length_px(self.centre_line) + 1

    @property
    def width_px(self) -> float:
        return len(self.pixels) / self.length_px

    @cached_property
    def middle(self) -> Points:
        """The centre of its pixel that is nearest to halfway along it, off the rim if possible."""
        core = ndimage.minimum_filter(self.mask, 3, mode="constant")[self.mask]
        distance = np.hypot(*(self.pixels + 0.5 - along(self.centre_line, [0.5])).T)
        return np.asarray(self.pixels[(distance - 10 * core).argmin()] + 0.5)


def find_objects(logits: Plane, pixel_m: tuple[float, float]) -> list[DarkObject]:
    """The clear objects in an outliner's answer, from the top of the image down; then the doubtful."""
    # The whole image is labelled only once, since each clear piece lies within a doubtful one.
    labelled, _ = ndimage.label(logits > DOUBTFUL_EDGE_LOGIT, EIGHT_WAYS)
    faint = [one for one in _pieces(labelled) if logits[one[0]][one[1]].max() > DOUBTFUL_SEED_LOGIT]
    del labelled
    inner = [
        piece
        for window, mask in faint
        for piece in _pieces(ndimage.label(mask & (logits[window] > EDGE_LOGIT), EIGHT_WAYS)[0], window)
    ]
    inner.sort(key=lambda piece: (piece[0][0].start, piece[0][1].start + piece[1][0].argmax()))
    clear, taken = _objects(logits, inner, SEED_LOGIT, pixel_m), np.zeros(logits.shape, bool)
    for dark in clear:
        taken[dark.window] |= dark.mask
    rest = [(window, mask) for window, mask in faint if not taken[window][mask].any()]
    doubtful = _objects(logits, rest, DOUBTFUL_SEED_LOGIT, pixel_m)
    return clear + [replace(dark, doubtful=True) for dark in doubtful]


def _pieces(labelled: NDArray[np.int32], within: Window = np.s_[0:, 0:]) -> Iterator[Piece]:
    """Those that are large enough, from the labels of the pixels `within` a window of the image."""
    top, left = (span.start for span in within)
    for number, (rows, columns) in enumerate(ndimage.find_objects(labelled), 1):
        if np.count_nonzero(mask := labelled[rows, columns] == number) >= MIN_PIECE_PX:
            yield np.s_[top + rows.start : top + rows.stop, left + columns.start : left + columns.stop], mask


def _objects(
    logits: Plane, marked: Sequence[Piece], seed: float, pixel_m: tuple[float, float]
) -> list[DarkObject]:
    pieces = [_object(window, mask, mask, logits, pixel_m) for window, mask in marked]
    groups = DisjointSet(range(len(pieces)))
    bridges = [bridge for bridge in (*_touching(pieces), *_in_line(pieces)) if groups.merge(*bridge[:2])]
    crossings = defaultdict(list)
    for first, _, ends in bridges:
        crossings[groups[first]].append(ends)
    objects = []
    for group in sorted(map(sorted, groups.subsets())):
        own = [pieces[index] for index in group]
        if sum(len(p.pixels) for p in own) >= MIN_OBJECT_PX and max(p.strength for p in own) >= seed:
            objects.append(_joined(own, crossings[groups[group[0]]], logits, pixel_m))
    return objects


def _object(
    window: Window, mask: Mask, bridged: Mask, logits: Plane, pixel_m: tuple[float, float]
) -> DarkObject:
    line = centre_line(bridged, pixel_m) + [span.start for span in window]
    return DarkObject(window, mask, line, float(np.percentile(logits[window][mask], 90)))


def _touching(pieces: Sequence[DarkObject]) -> Iterator[Bridge]:
    if not pieces:
        return
    rims = [p.pixels[~ndimage.minimum_filter(p.mask, 3, mode="constant")[p.mask]] + 0.5 for p in pieces]
    points, owners = np.concatenate(rims), np.repeat(np.arange(len(rims)), [len(rim) for rim in rims])
    pairs = KDTree(points).query_pairs(TOUCHING_PX, output_type="ndarray")
    pairs = pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]]
    pairs = pairs[np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T).argsort(kind="stable")]
    for pair in pairs[np.unique(owners[pairs], axis=0, return_index=True)[1]]:
        yield int(owners[pair[0]]), int(owners[pair[1]]), points[pair]


def _in_line(pieces: Sequence[DarkObject]) -> Iterator[Bridge]:
    """Ends that face each other, the nearest first. An end joins only one other."""
    if not pieces:
        return
    ends = np.concatenate([piece.centre_line[[0, -1]] for piece in pieces])
    outward = np.concatenate([headings(piece) for piece in pieces])
    pairs = KDTree(ends).query_pairs(LONGEST_GAP_PX, output_type="ndarray")
    gaps = np.hypot(*(ends[pairs[:, 0]] - ends[pairs[:, 1]]).T)
    taken: set[int] = set()
    for gap, (one, other) in sorted(zip(gaps.tolist(), pairs.tolist(), strict=True)):
        first, second = pieces[one // 2], pieces[other // 2]
        if (
            first is second
            or {one, other} & taken
            or not 0 < gap <= 0.6 * (first.length_px + second.length_px)
        ):
            continue
        way = (ends[other] - ends[one]) / gap
        # An end can lie at either corner of a blunt tip, which matters across a short gap.
        slack = np.degrees(np.arctan2(max(first.width_px, second.width_px, 3), gap))
        turns = [
            np.degrees(np.arccos(np.clip(heading @ towards, -1, 1)))
            for heading, towards in ((outward[one], way), (outward[other], -way))
            if heading.any()
        ]
        if turns and max(turns) <= MAX_TURN_DEG + slack:
            taken |= {one, other}
            yield one // 2, other // 2, ends[[one, other]]


def headings(piece: DarkObject) -> Points:
    """The unit vector out of each end. A round piece points nowhere, and gets zeros."""
    if piece.length_px < max(4, 2 * piece.width_px):
        return np.zeros((2, 2))
    share = min(1, max(15, 4 * piece.width_px) / piece.length_px)
    outward = piece.centre_line[[0, -1]] - along(piece.centre_line, [share, 1 - share])
    return np.asarray(outward / np.maximum(np.hypot(*outward.T), 1e-9)[:, None])


def _joined(
    pieces: Sequence[DarkObject], crossings: Sequence[Points], logits: Plane, pixel_m: tuple[float, float]
) -> DarkObject:
    if len(pieces) == 1:
        return pieces[0]
    pixels = np.concatenate([piece.pixels for piece in pieces])
    (top, left), (bottom, right) = corner, _ = pixels.min(0), pixels.max(0) + 1
    mask = np.zeros((bottom - top, right - left), bool)
    mask[tuple((pixels - corner).T)] = True
    bridged = mask.copy()
    for ends in crossings:
        # The end of a large piece is known only to a few pixels, so each bridge is tied to the nearest.
        start, stop = (pixels[np.hypot(*(pixels + 0.5 - end).T).argmin()] for end in ends)
        steps = np.linspace(start, stop, np.abs(stop - start).max() + 1).round().astype(int)
        bridged[tuple((steps - corner).T)] = True
    return _object(np.s_[int(top) : int(bottom), int(left) : int(right)], mask, bridged, logits, pixel_m)
