"""What `scan` returns: each scene's record, and its layers as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seaglint.maps.geojson import Feature, Features
from seaglint.scanning.folder import FEATURES, LOOKALIKES, SLICKS, TARGETS, TILES, read_features
from seaglint.scanning.record import FailedScene, ScanRecord
from seaglint.tabular import Record, ResultList, Tabular, html_table


@dataclass(frozen=True, repr=False)
class SceneResult(Tabular):
    """One scene's outcome. As a table, it is its slicks. With a folder, features are read when asked for."""

    record: ScanRecord | FailedScene
    folder: Path | None = None
    skipped: bool = False
    """Whether an earlier call had already finished it."""
    layers: Mapping[str, list[Feature]] = field(default_factory=dict)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of scan.json."""
        return self.record.as_json()

    @property
    def name(self) -> str:
        return self.record.scene

    @property
    def status(self) -> str:
        """`done`, `no sea` or `failed`."""
        return self.record.status

    @property
    def problem(self) -> str:
        return self.record.problem

    @property
    def slicks(self) -> Features:
        """Grade A first, and in each grade the largest."""
        return self._layer(SLICKS)

    @property
    def lookalikes(self) -> Features:
        """The dark features that were set aside, or not assessed."""
        return self._layer(LOOKALIKES)

    @property
    def targets(self) -> Features:
        """Bright targets, such as ships and platforms."""
        return self._layer(TARGETS)

    @property
    def tiles(self) -> Features:
        return self._layer(TILES)

    @property
    def features(self) -> Features:
        """The findings: neighbouring tiles of a class, merged."""
        return self._layer(FEATURES)

    def records(self) -> list[Record]:
        return self.slicks.records()

    def __repr__(self) -> str:
        return f"<SceneResult {self.name}: {self.problem or self.status}>"

    def _repr_html_(self) -> str:
        return html_table([self.record.row()], self.name) + html_table(self.records(), "Slicks")

    def _layer(self, name: str) -> Features:
        return Features((read_features(self.folder / name) if self.folder else self.layers.get(name)) or [])


class SceneResults(ResultList[SceneResult]):
    """As a table, it is scenes.csv, with each scene's footprint."""

    @property
    def slicks(self) -> Features:
        return Features(slick for result in self for slick in result.slicks)

    @property
    def tiles(self) -> Features:
        return Features(tile for result in self for tile in result.tiles)

    @property
    def features(self) -> Features:
        return Features(feature for result in self for feature in result.features)

    def records(self) -> list[Record]:
        return [{**result.record.row(), "geometry": result.summary.get("footprint")} for result in self]
