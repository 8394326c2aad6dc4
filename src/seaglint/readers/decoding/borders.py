"""Tell an untagged border of zeros from sea that is black.

A border reaches the image's edge and cuts the sea off abruptly, along straight lines. From each of the four
edges, the run of black in every line gives a depth profile, which is searched for straight segments. Where a
slick meets the border the profile bulges, and the border is carried on beneath the bulge.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from seaglint.readers.decoding.gaps import find_gaps
from seaglint.readers.decoding.nodata import Mask, eroded

Depths = NDArray[np.intp]
SHORTEST_PX = 8
BEND_PX = 4
"""A segment that is not straight, yet nowhere this far from its chord, is a curve and has no corner."""
TOLERANCE = 0.012
"""Of a segment's length. A swath's edge is ragged, and bends gently on a map."""
STEEPEST = 1.5
"""Steeper segments are seen better from the next edge."""
STRAIGHT_SHARE = 0.6
NOTCH_DEPTH = 4
"""In widths. What reaches further into the sea is a trail."""
JPEG_BLACK = 2
JPEG_RINGING = 0.35
"""Of the sea's median amplitude."""


@dataclass(frozen=True)
class _Segment:
    start: int
    stop: int
    slope: float
    intercept: float

    def __len__(self) -> int:
        return self.stop - self.start

    def at(self, lines: Depths) -> NDArray[np.float64]:
        return np.asarray(self.intercept + self.slope * lines)


def find_border(black: Mask, valid: Mask, amplitude: NDArray[np.float32], eight_bit: bool) -> Mask | None:
    """The pixels of a border, if there is one. `black` marks the valid pixels that hold no signal."""
    border = _outer_border(black, valid, amplitude, eight_bit)
    if border is None:
        return find_gaps(black, valid, amplitude)
    gaps = find_gaps(black & ~border, valid & ~border, amplitude)
    return border if gaps is None else border | gaps


def _outer_border(black: Mask, valid: Mask, amplitude: NDArray[np.float32], eight_bit: bool) -> Mask | None:
    border = _from_all_edges(black, valid, amplitude) if _may_reach_edge(~black, valid) else None
    if not eight_bit or not _may_reach_edge(amplitude, valid, JPEG_BLACK):
        return border
    nearly = valid & (amplitude <= JPEG_BLACK)
    # JPEG leaves ringing in the black beside the sea, which hides black pixels from the search above.
    lit = amplitude[::7, ::7][(valid & ~nearly)[::7, ::7]]
    faint = valid & (amplitude <= JPEG_RINGING * (np.median(lit) if lit.size else 0))
    ringing = _from_all_edges(faint, valid, amplitude, nearly)
    if ringing is None:
        return border
    if border is None:
        return ringing
    return ringing | border if (ringing & nearly & ~border).sum() >= SHORTEST_PX else border


def _may_reach_edge(image: NDArray[Any], valid: Mask, black: float = 0) -> bool:
    """A quick test, which most images fail."""
    edges = (image[0], image[-1], image[:, 0], image[:, -1])
    if valid.all():
        return any(np.count_nonzero(edge <= black) >= SHORTEST_PX for edge in edges)
    return bool((valid & (image <= black)).any())


def _from_all_edges(
    black: Mask, valid: Mask, amplitude: NDArray[np.float32], core: Mask | None = None
) -> Mask | None:
    """With `core`, `black` is merely faint, and a border has to be mostly `core`."""
    border, empty = np.zeros_like(black), black | ~valid
    images: list[NDArray[Any]] = [border, black, empty, amplitude, black if core is None else core]
    for turns in range(4):
        found, *seen = (np.rot90(image, turns) for image in images)
        depths = _border_depths(*seen)
        if deepest := int(depths.max()):
            # Ringing reaches one pixel into the sea too.
            depths += (depths > 0) & (core is not None)
            found[:, : deepest + 1] |= np.arange(found.shape[1])[: deepest + 1] < depths[:, None]
    if not border.any():
        return None
    # Slivers hide behind the corners of slanted steps.
    return black & ~eroded(eroded(~(border & black))) if core is None else border & valid


def _border_depths(black: Mask, empty: Mask, amplitude: NDArray[np.float32], core: Mask) -> Depths:
    """How far the border reaches in from the left edge, in each line."""
    count, lines = len(black), np.arange(len(black))
    depths, found = empty.argmin(1), np.zeros(count, np.intp)
    crossed = empty[lines, depths]
    depths[crossed | ~black[lines, depths - 1]] = 0
    seen = np.flatnonzero(depths)
    near, far = (amplitude[seen, np.minimum(depths[seen] + step, black.shape[1] - 1)] for step in (2, 16))
    if np.count_nonzero((near > 0.5 * far) & (far > 0)) < min(1.5 * SHORTEST_PX, count / 4):
        return found
    smooth = np.sort(sliding_window_view(np.pad(depths, 3, "edge"), 7), 1)[:, 3]
    # An end of a run is open at a corner of the image, or at a line with no sea at all.
    is_open = np.pad(crossed, 1, constant_values=True)
    runs = np.flatnonzero(np.diff(smooth > 0, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= SHORTEST_PX].tolist():
        opens = is_open[max(start - 3, 0) : start + 1].any(), is_open[stop + 1 : stop + 5].any()
        if not any(opens) and stop - start < 2 * SHORTEST_PX:
            continue
        straight = list(_straight_segments(smooth, start, stop))
        kept = [
            segment
            for segment in straight
            if abs(segment.slope) <= STEEPEST
            and not _protrudes(segment, smooth)
            and _is_abrupt(segment, smooth, black, amplitude, core)
        ]
        steep = sum(len(segment) for segment in straight if abs(segment.slope) > STEEPEST)
        if kept and _is_border(kept, smooth[start:stop], opens, steep, count):
            run = lines[start:stop]
            line = _carried_on(kept, run)
            close = depths[run] <= line + max(BEND_PX, TOLERANCE * count / 2)
            reach = depths[run] if core is black else np.maximum(depths[run], np.minimum(line, smooth[run]))
            ends = np.array([(one.start, one.stop - 1) for one in kept]).ravel()
            bridge = np.interp(run, ends, line[ends - start], np.inf, np.inf)
            found[run] = np.where(close, reach, np.minimum(line, bridge).clip(0) + 1)
    # Lines with no sea at all, between a border and the image's end, belong to the border.
    first, last = np.flatnonzero(~crossed)[[0, -1]]
    found[:first], found[last + 1 :] = (black.shape[1] * (found[end] > 0) for end in (first, last))
    return found


def _straight_segments(depths: Depths, start: int, stop: int) -> Iterator[_Segment]:
    """Douglas-Peucker splitting, which keeps the parts that fit a line and no parabola."""
    spans = [(start, stop)]
    while spans:
        start, stop = spans.pop()
        if (length := stop - start) < SHORTEST_PX:
            continue
        part, along = depths[start:stop].astype(float), np.linspace(-1, 1, length)
        half_rise, bow = part @ along / (along @ along), along**2 - np.mean(along**2)
        scatter, sagitta = np.std(part - half_rise * along), abs(part @ bow / (bow @ bow))
        if max(scatter + 0.15, sagitta) <= (0.5 + TOLERANCE * length) * max(1, abs(half_rise) / length):
            slope = 2 * half_rise / (length - 1)
            yield _Segment(start, stop, slope, part.mean() - slope * (start + stop - 1) / 2)
            continue
        off_chord = np.abs(part - np.linspace(part[0], part[-1], length))
        if off_chord.max() >= BEND_PX or np.abs(np.diff(part)).max() >= BEND_PX:
            corner = start + int(off_chord.argmax())
            spans += [(corner + 1, stop), (start, corner)]


def _protrudes(segment: _Segment, depths: Depths) -> bool:
    """Whether it stands out from both its neighbours by several times its width, as a trail does."""
    before, after = depths[max(segment.start - 3, 0)], depths[min(segment.stop + 2, len(depths) - 1)]
    return bool(
        min(depths[segment.start] - before, depths[segment.stop - 1] - after) > NOTCH_DEPTH * len(segment)
    )


def _is_long(segment: _Segment, lines: int) -> bool:
    return len(segment) >= max(6 * SHORTEST_PX, lines / 4)


def _is_abrupt(
    segment: _Segment, depths: Depths, black: Mask, amplitude: NDArray[np.float32], core: Mask
) -> bool:
    """Sea that is clipped to black fades into it, whereas a border cuts the sea off at full brightness."""
    lines = np.arange(segment.start, segment.stop)[:, None]

    def mean(image: NDArray[np.float32] | Mask, first: int, last: int) -> float:
        columns = (depths[lines] + np.arange(first, last)).clip(0, image.shape[1] - 1)
        return float(image[lines, columns].mean())

    if mean(black, 1, 24) > 0.3 or (core is not black and mean(core, -16, -2) < 0.3):
        return False
    # Old products have a faint strip along the border, so a long and clean cut is enough.
    clean = _is_long(segment, len(depths)) and mean(black, 1, 5) < 0.02
    return clean or mean(amplitude, 2, 4) > 0.6 * mean(amplitude, 12, 24)


def _is_border(
    segments: list[_Segment], depths: Depths, opens: tuple[np.bool_, np.bool_], steep: int, lines: int
) -> bool:
    """Whether a run of lines that start black has a border's shape, and not that of a slick's end."""
    straight = sum(map(len, segments))
    if not any(opens):
        # Away from the corners there are only notches: square between sub-swaths, or a V between swaths.
        wide, ends = len(depths) >= lines / 8, depths[[0, -1]]
        square = all(abs(one.slope) < 0.02 for one in segments) and (wide or ends.min() >= SHORTEST_PX)
        pointed = wide and len(segments) == 2 and ends.max() < BEND_PX and depths.max() >= 2 * SHORTEST_PX
        return bool((square or pointed) and straight >= 0.85 * len(depths))
    if straight < min(3 * SHORTEST_PX, lines / 2):
        return False
    if any(
        not is_open and depths[end] > 1.2 * len(depths) for is_open, end in zip(opens, (0, -1), strict=True)
    ):
        return False
    return straight >= STRAIGHT_SHARE * (len(depths) - steep) or any(_is_long(one, lines) for one in segments)


def _carried_on(segments: list[_Segment], lines: Depths) -> NDArray[np.float64]:
    """The segments' depth in all `lines`. Between two of them it is that of the deeper."""
    depth = np.full(len(lines), -np.inf)
    after = [lines[0], *(segment.stop for segment in segments)]
    before = [*(segment.start for segment in segments[1:]), lines[-1] + 1]
    for segment, start, stop in zip(segments, after, before, strict=False):
        span = slice(start - lines[0], stop - lines[0])
        depth[span] = np.maximum(depth[span], segment.at(lines[span]))
    return depth
