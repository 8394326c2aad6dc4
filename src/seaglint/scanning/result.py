"""A scene with a prediction for each tile, and what follows: the class of each cell, and the counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seaglint.maps.class_raster import class_colours
from seaglint.model.options import PredictOptions
from seaglint.progress import track
from seaglint.readers.inputs import Source
from seaglint.results import UNKNOWN, Cell, Prediction
from seaglint.scanning.predictor import Predictor
from seaglint.scanning.record import Areas, Counts
from seaglint.scenes.scene import DARK_DB, Conditions, Scene
from seaglint.scenes.tiling import Tile

TOO_DARK, TOO_MASKED = "too dark to judge", "too masked to judge"
MISFIT_SHARE = 0.4
"""Twice the share of unknown tiles on ordinary mixed sea."""
_FEWEST_TILES_FOR_MISFIT = 10
_NOTABLE_UNSEEN_SHARE = 0.1


@dataclass(frozen=True)
class TileResult:
    tile: Tile
    tile_id: str
    prediction: Prediction
    conditions: Conditions


@dataclass(frozen=True)
class ScanResult:
    name: str
    scene: Scene
    classes: tuple[str, ...]
    background: tuple[str, ...]
    tiles: tuple[TileResult, ...]
    watched: str | None = None

    @property
    def legend(self) -> tuple[str, ...]:
        """What codes 1 and up mean. Code 0 is land or no-data."""
        return (*self.classes, UNKNOWN, TOO_DARK, TOO_MASKED)

    @property
    def colours(self) -> list[str]:
        """One for each entry of the legend."""
        return class_colours(self.classes, self.background)

    def is_finding(self, one: TileResult) -> bool:
        return one.prediction.label not in ("", *self.background)

    def is_listed(self, one: TileResult) -> bool:
        """An alert is listed even where a background class wins."""
        return self.is_finding(one) or bool(one.prediction.alert)

    def code(self, one: TileResult) -> int:
        if one.prediction.label:
            return self.legend.index(one.prediction.label) + 1
        return len(self.legend) - one.conditions.too_dark

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        """Each cell's code. Where tiles overlap, a finding beats the rest, then the nearest centre wins."""
        codes = np.full(self.scene.sea.shape, len(self.legend), np.uint16)
        claim = np.full(codes.shape, np.inf, np.float32)
        for one in self.tiles:
            tile, cells = one.tile, one.tile.cells
            if self.code(one) == len(self.legend):
                continue
            down, across = (
                ((span.start + np.arange(count) + 0.5 - centre) / side) ** 2
                for span, count, centre, side in zip(
                    cells, claim[cells].shape, tile.centre, (tile.height, tile.width), strict=True
                )
            )
            distance = down[:, None] + across + (0 if self.is_finding(one) else 1)
            wins = distance < claim[cells]
            claim[cells][wins], codes[cells][wins] = distance[wins], self.code(one)
        codes[~(self.scene.sea & self.scene.inside)] = 0
        return codes

    def counts(self, findings: Sequence[Mapping[str, Cell]]) -> Counts:
        labels = Counter(one.prediction.label for one in self.tiles)
        analysed = len(self.tiles) - labels[""]
        return Counts(
            tiles=len(self.tiles),
            judged=analysed,
            too_dark=sum(one.conditions.too_dark for one in self.tiles),
            alerts=sum(bool(one.prediction.alert) for one in self.tiles) if self.watched else None,
            labels={name: labels[name] for name in (*self.classes, UNKNOWN)},
            unknown_share=round(labels[UNKNOWN] / analysed, 4) if analysed else None,
            features=len(findings),
            alert_features=sum(bool(finding["alert"]) for finding in findings) if self.watched else None,
        )

    def areas_km2(self) -> Areas:
        scene, codes, masked = self.scene, self.codes, len(self.legend)
        parts = {
            "sea": codes > 0,
            "judged": (codes > 0) & (codes < masked - 1),
            "too_dark": codes == masked - 1,
            "too_masked": codes == masked,
            "land": scene.land & scene.inside,
            "no_data": ~scene.land & ~scene.sea & scene.inside,
        }
        return Areas(**{name: round(scene.area_km2(cells), 1) for name, cells in parts.items()})


def coverage_warnings(counts: Counts, areas: Areas) -> list[str]:
    warnings = []
    if counts.judged >= _FEWEST_TILES_FOR_MISFIT and (counts.unknown_share or 0) > MISFIT_SHARE:
        warnings.append(
            f"The model does not fit this sea or processing: {counts.unknown_share:.0%} of the tiles "
            "are unknown, against about 20% on ordinary mixed sea. Check the units, the band and the "
            "pixel size, or train on chips of your own."
        )
    if areas.sea - areas.judged > _NOTABLE_UNSEEN_SHARE * areas.sea:
        warnings.append(
            f"Of {areas.sea:,.0f} km² of sea, {areas.too_dark:,.0f} were too dark to analyse and "
            f"{areas.too_masked:,.0f} too near to land or no-data. Nothing is ruled out there."
        )
    return warnings


def classify_tiles(
    scene: Scene, name: str, model: Predictor, predict_options: PredictOptions
) -> tuple[TileResult, ...]:
    """Predict every tile but the dark ones, where a calm cannot be told from a slick."""
    conditions = {tile: scene.conditions(tile) for tile in scene.tiles}
    bright = [tile for tile in scene.tiles if not conditions[tile].too_dark]
    stream = model.stream(
        (Source(name, scene.chip(tile)) for tile in bright), predict_options=predict_options
    )
    predictions = dict(zip(bright, track(stream, "Tiles", len(bright)), strict=True))
    dark = Prediction(name, units=scene.band.units, problem=f"too dark: within {DARK_DB:g} dB of the noise")
    return tuple(
        TileResult(tile, scene.tile_id(name, tile), predictions.get(tile, dark), conditions[tile])
        for tile in scene.tiles
    )
