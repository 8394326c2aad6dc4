"""A scene that is yet to be scanned, and the result of one that was."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError, SetupError, UsageError
from seaglint.frames import Record, ResultList, Tabular, html_table
from seaglint.maps.geojson import Feature, Features
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef
from seaglint.scanning.folder import FEATURES, LOOKALIKES, SLICKS, TARGETS, TILES, read_features
from seaglint.scanning.record import FailedScene, Provenance, ScanRecord


@dataclass(frozen=True)
class ScanJob:
    scene: SceneRef
    provenance: Provenance
    folder: Path | None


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


def problem_of(path: Path, error: Exception) -> str:
    """One line for any error, except a wrong call or install, which is raised again: it ends the batch."""
    if isinstance(error, UsageError | SetupError):
        raise error
    if isinstance(error, SeaglintError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or path}: {error.strerror}. Check the permissions and the free space."
    if isinstance(error, MemoryError):
        return f"{path}: out of memory. Scan it in parts, with --bbox."
    # GDAL, PROJ and GEOS each have errors of their own, and one odd file must not end a batch.
    log.debug("%s", path, exc_info=error)
    return f"{path}: could not be scanned ({error!r}). Check that it opens in a GIS."
