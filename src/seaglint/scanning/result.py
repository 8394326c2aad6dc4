"""A scene with an answer for each tile, and what follows: the class of each cell, and the counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.progress import track
from seaglint.readers.inputs import Source
from seaglint.results import UNKNOWN, Prediction
from seaglint.scenes.scene import DARK_DB, Conditions, Scene
from seaglint.scenes.tiling import Tile

TOO_DARK, TOO_MASKED = "too dark to judge", "too masked to judge"
MISFIT_SHARE = 0.4
"""Twice the share of unknown tiles on ordinary mixed sea."""
_FEWEST_TILES_FOR_MISFIT = 10
_NOTABLE_UNSEEN_SHARE = 0.1


@dataclass(frozen=True)
class Answer:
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
    answers: tuple[Answer, ...]
    watched: str | None = None

    @property
    def legend(self) -> tuple[str, ...]:
        """What codes 1 and up mean. Code 0 is land or no-data."""
        return (*self.classes, UNKNOWN, TOO_DARK, TOO_MASKED)

    def is_finding(self, answer: Answer) -> bool:
        return answer.prediction.label not in ("", *self.background)

    def is_listed(self, answer: Answer) -> bool:
        """An alert is listed even where a background class wins."""
        return self.is_finding(answer) or bool(answer.prediction.alert)

    def code(self, answer: Answer) -> int:
        if answer.prediction.label:
            return self.legend.index(answer.prediction.label) + 1
        return len(self.legend) - answer.conditions.too_dark

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        """Each cell's code. Where tiles overlap, a finding beats the rest, then the nearest centre wins."""
        codes = np.full(self.scene.sea.shape, len(self.legend), np.uint16)
        claim = np.full(codes.shape, np.inf, np.float32)
        for answer in self.answers:
            tile, cells = answer.tile, answer.tile.cells
            if self.code(answer) == len(self.legend):
                continue
            down, across = (
                ((span.start + np.arange(count) + 0.5 - centre) / side) ** 2
                for span, count, centre, side in zip(
                    cells, claim[cells].shape, tile.centre, (tile.height, tile.width), strict=True
                )
            )
            distance = down[:, None] + across + (0 if self.is_finding(answer) else 1)
            wins = distance < claim[cells]
            claim[cells][wins], codes[cells][wins] = distance[wins], self.code(answer)
        codes[~(self.scene.sea & self.scene.inside)] = 0
        return codes

    def counts(self) -> dict[str, Any]:
        labels = Counter(answer.prediction.label for answer in self.answers)
        judged = len(self.answers) - labels[""]
        return {
            "tiles": len(self.answers),
            "judged": judged,
            "too_dark": sum(answer.conditions.too_dark for answer in self.answers),
            "alerts": sum(bool(a.prediction.alert) for a in self.answers) if self.watched else None,
            "labels": {name: labels[name] for name in (*self.classes, UNKNOWN)},
            "unknown_share": round(labels[UNKNOWN] / judged, 4) if judged else None,
        }

    def areas_km2(self) -> dict[str, float]:
        scene, codes, masked = self.scene, self.codes, len(self.legend)
        parts = {
            "sea": codes > 0,
            "judged": (codes > 0) & (codes < masked - 1),
            "too_dark": codes == masked - 1,
            "too_masked": codes == masked,
            "land": scene.land & scene.inside,
            "no_data": ~scene.land & ~scene.sea & scene.inside,
        }
        return {name: round(scene.area_km2(cells), 1) for name, cells in parts.items()}

    def warnings(self) -> list[str]:
        said, counts, areas = list(self.scene.band.warnings), self.counts(), self.areas_km2()
        if counts["judged"] >= _FEWEST_TILES_FOR_MISFIT and counts["unknown_share"] > MISFIT_SHARE:
            said.append(
                f"The model does not fit this sea or processing: {counts['unknown_share']:.0%} of the tiles "
                "are unknown, against about 20% on ordinary mixed sea. Check the units, the band and the "
                "pixel size, or train on chips of your own."
            )
        if areas["sea"] - areas["judged"] > _NOTABLE_UNSEEN_SHARE * areas["sea"]:
            said.append(
                f"Of {areas['sea']:,.0f} km² of sea, {areas['too_dark']:,.0f} were too dark and "
                f"{areas['too_masked']:,.0f} too masked to judge. Nothing is ruled out there."
            )
        return said


def answer_tiles(
    scene: Scene, name: str, stream: Callable[[Iterable[Source]], Iterator[Prediction]]
) -> Sequence[Answer]:
    """Ask `stream` about every tile but the dark ones, where a calm cannot be told from a slick."""
    seen = {tile: scene.conditions(tile) for tile in scene.tiles}
    lit = [tile for tile, conditions in seen.items() if not conditions.too_dark]
    predictions = stream(Source(name, scene.chip(tile)) for tile in lit)
    answered = dict(zip(lit, track(predictions, "Tiles", len(lit)), strict=True))
    dark = Prediction(name, units=scene.band.units, problem=f"too dark: within {DARK_DB:g} dB of the noise")
    return [
        Answer(tile, scene.tile_id(name, tile), answered.get(tile, dark), conditions)
        for tile, conditions in seen.items()
    ]
