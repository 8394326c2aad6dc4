"""Which classes a tile shows, where shapes of several overlap or lie close."""

from collections.abc import Iterable, Sequence
from typing import Any

import shapely
from rasterio.features import rasterize
from rasterio.transform import Affine

from seaglint.chips.class_names import join_labels, label_key, split_labels
from seaglint.labels.annotations import Annotation
from seaglint.scenes.scene import Scene
from seaglint.scenes.tile_chips import outline
from seaglint.scenes.tiling import Tile

_RIM = 0.03
"""A shape that only reaches this far into a tile does not touch it."""
_EDGE = 0.1
"""A large shape that only runs along this margin is not shown."""

Classes = dict[str, str]
"""By `label_key`."""


class TileContent:
    """`shapes` are the annotations', in the scene's cells. A `background` class is never a second label."""

    def __init__(
        self, scene: Scene, annotations: Sequence[Annotation], shapes: Any, background: Iterable[str]
    ) -> None:
        self._scene, self._background = scene, set(map(label_key, background))
        self._background |= {label_key(one.label) for one in annotations if one.absent}
        kept = [
            index
            for index, one in enumerate(annotations)
            if not one.tile_id and self._foreground(one.label or one.answer)
        ]
        self._annotations, self._tree = [annotations[index] for index in kept], shapely.STRtree(shapes[kept])

    def label_around(self, tile: Tile, label: str) -> str | None:
        """For a tile cut around a shape. None if it may or may not show another class."""
        own, (shown, doubted) = self._foreground(label), self._classes_in(tile)
        if doubted.keys() - own.keys() - shown.keys() or (shown and not own):
            return None
        return join_labels((shown | own).values()) or label

    def label_of(self, tile: Tile, label: str) -> str:
        """For a tile that was reviewed as a whole."""
        return join_labels((self._classes_in(tile)[0] | self._foreground(label)).values()) or label

    def _classes_in(self, tile: Tile) -> tuple[Classes, Classes]:
        """Those that it shows; and those that only reach into it, or that nobody has reviewed."""
        shown, doubted = Classes(), Classes()
        for index in sorted(self._tree.query(outline(tile, _RIM), "intersects")):
            one, is_shown = self._annotations[index], self._shows(tile, self._tree.geometries[index])
            if one.label or is_shown:
                (shown if one.label and is_shown else doubted).update(
                    self._foreground(one.label or one.answer)
                )
        return shown, doubted

    def _shows(self, tile: Tile, shape: Any) -> bool:
        """It holds half of the shape, or half a tile's length of it, and not only on land."""
        left, top, right, bottom = shape.intersection(outline(tile, _EDGE)).bounds
        is_long = max((right - left) / tile.width, (bottom - top) / tile.height) >= 0.5
        is_held = is_long or shape.intersection(outline(tile, _RIM)).area >= shape.area / 2
        return bool(is_held and cells_held(self._scene, shape, tile)[0])

    def _foreground(self, label: str) -> Classes:
        classes = {label_key(name): name for name in split_labels(label)}
        return {key: name for key, name in classes.items() if key not in self._background}


def cells_held(scene: Scene, shape: Any, tile: Tile) -> tuple[int, int]:
    """The tile's cells that the shape touches: those at sea, and all."""
    sea, (rows, columns), part = scene.sea[tile.cells], tile.cells, shape.intersection(outline(tile))
    if not part.area:
        return 0, 0
    # A hair's shift, because rasterio warns of a transform that does nothing.
    corner = Affine.translation(columns.start + 1e-3, rows.start)
    cells = rasterize([part], sea.shape, transform=corner, all_touched=True, dtype="uint8") > 0
    return int((cells & sea).sum()), int(cells.sum())
