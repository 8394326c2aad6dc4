"""The tiles to cut for drawn shapes, for reviewed tiles, and for the sea between them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator

from seaglint.chips.class_names import label_key
from seaglint.errors import UsageError
from seaglint.labels.annotations import Annotation
from seaglint.labels.tile_content import TileContent, cells_held
from seaglint.scenes.scene import Scene
from seaglint.scenes.tile_chips import outline
from seaglint.scenes.tiling import MIN_SEA_SHARE, Tile, tile_cells, within_image

SHIFTS = (0.15, 0.28)
"""In tile sides. A scan's tiles see things off-centre."""
LEAST_HELD = 0.5
"""A shifted chip must hold this share of what the centred one holds."""
MOST_CENTRES_A_SHAPE = 25
OUTSIDE, MASKED, MIXED = "outside the scene", "on land or no-data", "too near another class"
_POINT_REACH = 0.45
"""A point does not say how far its slick reaches, so background keeps this many tile sides away."""
_FEW_BACKGROUND_CHIPS = 20


@dataclass(frozen=True)
class SampleOptions:
    """Which chips are cut besides those on shapes.

    Attributes:
        background: The class of the sea on which nothing is drawn. Without it, that sea gives no chips.
        background_chips: The most such chips from one scene.
        seed: Fixes every random choice.
    """

    background: str | None = None
    background_chips: int = 50
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "background", (self.background or "").strip() or None)
        if min(self.seed, self.background_chips) < 0:
            raise UsageError("Give no --seed or --background-chips below 0.")


@dataclass(frozen=True)
class LabelledTile:
    tile: Tile
    label: str
    feature: int | None = None
    """Shared by the chips of one drawn feature."""
    correction: bool = False
    absent: str = ""


def sample_tiles(
    scene: Scene,
    annotations: Sequence[Annotation],
    options: SampleOptions,
    rng: Generator,
    sea: Iterable[str],
) -> tuple[list[LabelledTile], dict[Annotation, str]]:
    """The chips to cut, and for each label that gives none, the reason. `sea` adds background classes."""
    shapes = _on_cells(scene, [one.shape for one in annotations])
    content = TileContent(scene, annotations, shapes, [options.background or "", *sea])
    features = {one.where: n for n, one in enumerate(annotations)}
    samples: dict[object, LabelledTile] = {}
    left_out: dict[Annotation, str] = {}
    for one, shape in zip(annotations, shapes, strict=True):
        if not one.label or one.tile_id:
            continue
        tiles = [] if shape.is_empty else list(_around(scene, shape, rng))
        labels = {tile: label for tile in tiles if (label := content.label_around(tile, one.label))}
        for tile, label in labels.items():
            # Shapes that lie close would give the same chip many times.
            spot = (label_key(label), round(8 * tile.top / tile.height), round(8 * tile.left / tile.width))
            samples.setdefault(
                spot, LabelledTile(tile, label, features[one.where], one.correction, one.absent)
            )
        if not labels:
            left_out[one] = OUTSIDE if shape.is_empty else MIXED if tiles else MASKED

    chosen = {sample.tile: sample for sample in samples.values()}
    scanned = {scene.tile_id("", tile): tile for tile in scene.tiles}
    for one in annotations:
        if one.label and one.centre:
            own = scanned.get("_".join(["", *one.tile_id.split("_")[-2:]]))
            if (reviewed := own or scene.tile_at(*one.centre)) and scene.sea[reviewed.cells].any():
                chosen[reviewed] = LabelledTile(
                    reviewed, content.label_of(reviewed, one.label), correction=True
                )
            else:
                left_out[one] = MASKED if reviewed else OUTSIDE
    if background := options.background:
        # A tile left unreviewed may well be what the model said it was.
        drawn = [
            n
            for n, one in enumerate(annotations)
            if one.label or label_key(one.answer) != label_key(background)
        ]
        reach = _POINT_REACH * max(tile_cells(scene.spacing, scene.extent[0] / 2, scene.tile_km))
        points = [n for n in drawn if not annotations[n].shape.length]
        shapes[points] = shapely.buffer(shapes[points], reach, cap_style="square")
        free = _undrawn(scene, shapes[drawn], list(chosen), options.background_chips, rng)
        # Sea that the model itself picked out is as biased a sample as the corrections.
        picked = any(one.correction for one in annotations)
        chosen |= {tile: LabelledTile(tile, background, correction=picked) for tile in free}
    return list(chosen.values()), left_out


def _on_cells(scene: Scene, shapes: Sequence[Any]) -> Any:
    """Areas within the image, with x as the column. Points and lines get a little width."""
    placed = shapely.transform(
        np.array(shapes, object), lambda xy: np.nan_to_num(scene.grid.locate(*xy.T), nan=np.inf)[::-1].T
    )
    placed[~np.isfinite(shapely.bounds(placed)).all(1)] = shapely.Polygon()
    image = shapely.box(0, 0, *scene.extent[::-1])
    placed[~shapely.intersects(shapely.envelope(placed), image)] = shapely.Polygon()
    return shapely.intersection(shapely.buffer(shapely.make_valid(placed), 0.05, quad_segs=2), image)


def _around(scene: Scene, shape: Any, rng: Generator) -> Iterator[Tile]:
    """A tile centred on each part of the shape, and shifted ones that still hold most of that part."""
    centres = rng.permutation(_centres(scene, shape))[:MOST_CENTRES_A_SHAPE]
    for row, column in centres:
        centred = _tile(scene, row, column)
        held, whole = cells_held(scene, shape, centred)
        if not held or held < MIN_SEA_SHARE * whole:
            continue
        # The parts of a large shape already show it from many sides.
        corners = rng.permutation(list(product((-1, 1), repeat=2)))[: 4 if len(centres) < 3 else 1]
        shifts = corners * rng.uniform(*SHIFTS, corners.shape) * (centred.height, centred.width)
        for tile in (centred, *(_tile(scene, row + down, column + across) for down, across in shifts)):
            enough_sea = scene.sea[tile.cells].sum() >= MIN_SEA_SHARE * tile.height * tile.width
            if enough_sea and cells_held(scene, shape, tile)[0] >= LEAST_HELD * held:
                yield tile


def _centres(scene: Scene, shape: Any) -> list[tuple[float, float]]:
    """Split the shape into parts of about a tile, and leave out mere corners."""
    left, top, right, bottom = shape.bounds
    height, width = tile_cells(scene.spacing, (top + bottom) / 2, scene.tile_km)
    rows, columns = (
        np.linspace(low, high, max(1, math.ceil((high - low) / side - 0.2)) + 1)
        for low, high, side in ((top, bottom, height), (left, right, width))
    )
    boxes = shapely.box(columns[:-1], rows[:-1, None], columns[1:], rows[1:, None]).ravel()
    shapely.prepare(shape)
    parts = shapely.intersection(boxes[shapely.intersects(shape, boxes)], shape)
    (lefts, tops, rights, bottoms), areas = shapely.bounds(parts).T, shapely.area(parts)
    long = np.maximum((rights - lefts) / width, (bottoms - tops) / height) >= 0.5
    return list(np.column_stack([tops + bottoms, lefts + rights])[long | (areas >= areas.max() / 4)] / 2)


def _tile(scene: Scene, row: float, column: float) -> Tile:
    sides = tile_cells(scene.spacing, row, scene.tile_km)
    top, left = (
        within_image(round(at - side / 2), side, size)
        for at, side, size in zip((row, column), sides, scene.sea.shape, strict=True)
    )
    return Tile(top, left, *sides)


def _undrawn(scene: Scene, shapes: Any, taken: Sequence[Tile], most: int, rng: Generator) -> list[Tile]:
    """Tiles that touch no shape and no other. Overlaps join groups, so those clear of all chips go first."""
    drawn, chips = shapely.STRtree(shapes), shapely.STRtree([outline(tile) for tile in taken])
    clear = [scene.tiles[n] for n in rng.permutation(len(scene.tiles))]
    clear = [tile for tile in clear if not drawn.query(outline(tile, 1e-3), "intersects").size]
    overlaps = {tile: chips.query(outline(tile, 1e-3)).size for tile in clear}
    used, found = np.zeros_like(scene.sea), list[Tile]()
    for tile in sorted(clear, key=lambda tile: overlaps[tile]):
        if len(found) >= (min(most, _FEW_BACKGROUND_CHIPS) if overlaps[tile] else most):
            break
        if not used[tile.cells].any() and not scene.conditions(tile).too_dark:
            used[tile.cells] = True
            found.append(tile)
    return found
