"""Classify a scene's tiles: all of them, or only those whose answer the segmenter leaves open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from seaglint.detection.slicks.classify import Stream
from seaglint.progress import track
from seaglint.readers.inputs import ChipInput
from seaglint.results import Prediction
from seaglint.scenes.scene import DARK_DB, Conditions, Scene
from seaglint.scenes.tiling import Tile

Predict = Callable[[Sequence[Tile]], dict[Tile, Prediction]]
Screen = Callable[[Sequence[Tile], Predict], dict[Tile, Prediction]]
"""Gives the predictions of some of the tiles."""


@dataclass(frozen=True)
class TileResult:
    tile: Tile
    tile_id: str
    prediction: Prediction
    conditions: Conditions
    mapped_labels: tuple[str, ...]
    """The labels that hold for its whole square, the main one first. None do if it was not analysed."""
    screened: bool = False
    """Whether the backbone did not see it."""
    slick_id: str = ""
    """The first of the slicks in it."""
    note: str = ""
    """Why its label is not the model's answer, or why it has the label of a slick and holds none."""

    @property
    def sea_label(self) -> str:
        """What it shows beside the outlines in it."""
        return next(iter(self.mapped_labels), "")


def classify_tiles(
    scene: Scene, name: str, stream: Stream, screen: Screen | None, background: Sequence[str]
) -> list[TileResult]:
    """Dark tiles are left out, since a calm looks like a slick there. Screened ones are background."""

    def predict(tiles: Sequence[Tile]) -> dict[Tile, Prediction]:
        chips = (ChipInput(name, scene.chip(tile)) for tile in tiles)
        return dict(zip(tiles, track(stream(chips), "Tiles", len(tiles)), strict=True)) if tiles else {}

    conditions = scene.tile_conditions
    bright = [tile for tile in scene.tiles if not conditions[tile].too_dark]
    predictions, results = screen(bright, predict) if screen else predict(bright), []
    for tile, seen in conditions.items():
        if screened := not (seen.too_dark or tile in predictions):
            one = Prediction(name, background[0], labels=(background[0],))
        else:
            one = predictions.get(tile) or Prediction(
                name, problem=f"too dark: within {DARK_DB:g} dB of the noise"
            )
        results.append(TileResult(tile, scene.tile_id(name, tile), one, seen, one.labels, screened))
    return results
