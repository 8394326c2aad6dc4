"""Run the segmenter over a whole sea, at several scales."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise, product
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from seaglint.detection.slicks.outliner.inputs import Mask, Plane, sea_statistics, to_pixels
from seaglint.detection.slicks.outliner.network import compiled, release, threads
from seaglint.detection.turning import Turn
from seaglint.runtime.segmenter.architecture import MAPS, SIDE_MULTIPLE_PX, STRIDE_PX
from seaglint.runtime.segmenter.inputs import channels
from seaglint.runtime.segmenter.weights import PACKAGED

FINE_M, MIDDLE_M, COARSE_M = SCALES_M = (100, 200, 400)
"""The pixel sizes at which the sea is shown to it."""
BLOCK_PX, MARGIN_PX = 640, 64
"""Blocks overlap by twice the margin, across which one block's answer fades into the next one's."""


@dataclass(frozen=True, eq=False)
class SeaMaps:
    """The segmenter's maps of one image. Each scale is computed when it is first asked for."""

    amplitude: Plane
    valid: Mask
    pixel_m: tuple[float, float]
    _images: dict[int, tuple[Plane, Plane]] = field(default_factory=dict)
    _logits: dict[int, Plane] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def logits(self, scale_m: int) -> Plane:
        """(maps, rows, columns), over the whole image."""
        with self._lock:
            if scale_m not in self._logits:
                turn, (amplitude, valid) = self._turn, self.image(scale_m)
                self._logits[scale_m] = turn.undone(segmented(turn(amplitude), turn(valid)))
        return self._logits[scale_m]

    def image(self, scale_m: int) -> tuple[Plane, Mask]:
        """The amplitude on square pixels of about that size, and which of them are valid."""
        total, share = self._sums(scale_m)
        return np.asarray(total / np.maximum(share, 1e-3), np.float32), share > 0.5

    def probability(
        self,
        name: str,
        scales_m: Sequence[int],
        shape: tuple[int, ...],
        covered: tuple[float, float] = (1, 1),
    ) -> Plane:
        """One map on a grid of `shape`, as the mean over the scales. See `resized` for `covered`."""
        maps = (resized(self.logits(scale)[MAPS.index(name)], shape, covered) for scale in scales_m)
        return np.asarray(sum(map(expit, maps)) / len(scales_m), np.float32)

    def at(self, pixels: NDArray[np.intp], scales_m: Sequence[int]) -> dict[str, Plane]:
        """Each map's probability at some pixels of the image, as the mean over the scales."""
        total = np.zeros((len(MAPS), len(pixels)), np.float32)
        for logits in map(self.logits, scales_m):
            rows, columns = ((pixels + 0.5) * logits.shape[1:] / self.valid.shape).astype(int).T
            total += expit(logits[:, rows, columns])
        return dict(zip(MAPS, total / len(scales_m), strict=True))

    @cached_property
    def _turn(self) -> Turn:
        return Turn.standard(*self.image(FINE_M))

    def _sums(self, scale_m: int) -> tuple[Plane, Plane]:
        if scale_m not in self._images:
            finer: Any = (
                (np.where(self.valid, self.amplitude, np.float32(0)), self.valid)
                if scale_m == FINE_M
                else self._sums(FINE_M)
            )
            lengths = np.multiply(self.valid.shape, self.pixel_m) / scale_m
            shape = tuple(STRIDE_PX * max(round(length / STRIDE_PX), 1) for length in lengths)
            self._images[scale_m] = _averaged(finer[0], shape), _averaged(finer[1], shape)
        return self._images[scale_m]


def segmented(amplitude: Plane, valid: Mask) -> Plane:
    """The maps' log-odds, on a quarter of the rows and columns, which must be multiples of four."""
    network, level = _network(), sea_statistics(amplitude, valid)[0]
    total = np.zeros((len(MAPS), *np.floor_divide(valid.shape, STRIDE_PX)), np.float32)
    weight = np.zeros(total.shape[1:], np.float32)

    def run(block: tuple[slice, slice]) -> Plane:
        sea = channels(amplitude[block], valid[block], to_pixels(level, *block))
        padded = np.pad(sea, [(0, 0), *((0, -size % SIDE_MULTIPLE_PX) for size in sea.shape[1:])])
        answer = network.create_infer_request().infer(padded[None], share_inputs=True)[0][0]
        return np.asarray(answer[:, : sea.shape[1] // STRIDE_PX, : sea.shape[2] // STRIDE_PX])

    blocks = [block for block in product(*map(_spans, valid.shape)) if valid[block].any()]
    with ThreadPoolExecutor(threads()) as pool:
        for block, answer in zip(blocks, pool.map(run, blocks), strict=True):
            rows, columns = (slice(span.start // STRIDE_PX, span.stop // STRIDE_PX) for span in block)
            fade = np.outer(*map(_fade, answer.shape[1:]))
            total[:, rows, columns] += answer * fade
            weight[rows, columns] += fade
    release(network, valid)
    return np.where(weight > 0, total / np.maximum(weight, 1e-9), np.float32(-20))


def resized(plane: Plane, shape: tuple[int, ...], covered: tuple[float, float] = (1, 1)) -> Plane:
    """Bilinearly. The plane may reach over only the share `covered` of the new rows and columns."""
    padded = np.pad(
        plane,
        [(0, math.ceil(size / share - size)) for size, share in zip(plane.shape, covered, strict=True)],
        "edge",
    )
    box = 0, 0, plane.shape[1] / covered[1], plane.shape[0] / covered[0]
    return np.asarray(Image.fromarray(padded).resize((shape[1], shape[0]), Image.Resampling.BILINEAR, box))


def _averaged(plane: Plane | Mask, shape: tuple[int, ...]) -> Plane:
    method = Image.Resampling.BOX if plane.shape[0] >= 1.5 * shape[0] else Image.Resampling.BILINEAR
    if plane.dtype == bool:
        share = Image.fromarray(plane.view(np.uint8) * np.uint8(255)).resize((shape[1], shape[0]), method)
        return np.asarray(share, np.float32) / np.float32(255)
    return np.asarray(Image.fromarray(plane).resize((shape[1], shape[0]), method))


def _spans(size: int) -> list[slice]:
    """As few blocks as will do, of about equal size, which start on the network's coarsest stride."""
    cuts = (
        np.linspace(0, size / SIDE_MULTIPLE_PX, -(-size // BLOCK_PX) + 1).round().astype(int)
        * SIDE_MULTIPLE_PX
    )
    return [
        slice(max(start - MARGIN_PX, 0), min(stop + MARGIN_PX, size))
        for start, stop in pairwise(cuts.tolist())
    ]


def _fade(size: int) -> Plane:
    from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    return np.asarray(np.minimum(from_edge * STRIDE_PX / (2 * MARGIN_PX), 1) ** 2, np.float32)


@cache
def _network() -> Any:
    from seaglint.runtime.openvino.segmenter import maps_graph

    return compiled(maps_graph(PACKAGED))
