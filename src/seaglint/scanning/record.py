"""scan.json: what was scanned, with which model and settings, and what came of it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from seaglint.chips.chip import ReadOptions, Units
from seaglint.errors import SeaglintError
from seaglint.results import Cell
from seaglint.scenes.options import Box, SceneOptions

FORMAT_VERSION = 2
RECORD = "scan.json"
MISFIT_SHARE = 0.4
"""With more of its tiles unknown, a sea is not one that the model knows."""
_FEWEST_TILES_FOR_MISFIT = 4
_NOTABLE_SHARE = 0.1


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    def as_json(self) -> dict[str, Any]:
        """The keys that were given or read, and no others."""
        # Through the json module, since pydantic's own encoder refuses a path that is not valid Unicode.
        return dict(json.loads(json.dumps(self.model_dump(exclude_unset=True))))


class FileRecord(_Section):
    path: str
    size: int = 0
    mtime_ns: int = 0
    checksum: str | None = None
    """Of the content. Format 1 has none."""


class InputRecord(FileRecord):
    """A reader adds what it knows of its source, such as `mission` and `mode`."""

    part: str = ""
    """Which scene, of a file that holds several."""
    kind: str = ""
    lines: int = 0
    pixels: int = 0
    pixel_m: tuple[float, float] | None = None


class ModelRecord(_Section):
    name: str
    fingerprint: str
    classes: tuple[str, ...]
    background: tuple[str, ...]
    size_px: int
    promise: str
    alert_promise: str | None = None

    def for_scene(self, unknown_share: float | None, calibrated: bool) -> Self:
        """Without the promises that do not hold there."""
        void = {}
        if (unknown_share or 0) > MISFIT_SHARE:
            void["promise"] = "No error rate holds here: the sea is unlike the training chips."
        if self.alert_promise and (void or unknown_share is None or not calibrated):
            cause = "it is not calibrated, so sea too dark to show a slick cannot be told"
            cause = cause if unknown_share is not None and not void else "the model does not know this sea"
            void["alert_promise"] = f"No miss rate holds for this scene: {cause}."
        return self.model_copy(update=void)


class Settings(_Section):
    """Every option that can change an answer, under its name on the command line."""

    tile_km: float
    overlap: float
    bbox: Box | None
    land: str | FileRecord
    land_buffer_km: float
    units: Units
    nodata: float | None
    band: str | None
    false_unknown_rate: float
    views: int | None = None
    all_views: bool | None = None
    watch: str | None = None
    """The watched classes, joined by `;`."""
    miss_rate: float | None = None
    time: str | None = None
    wind: FileRecord | None = None
    platforms: FileRecord | None = None

    def scene_options(self) -> SceneOptions:
        """The options that read and tile the scene as this scan did."""
        return SceneOptions(
            read_options=ReadOptions(self.units, self.nodata, self.band),
            land=self.land if isinstance(self.land, str) else self.land.path,
            land_buffer_km=self.land_buffer_km,
            bbox=self.bbox,
            overlap=self.overlap,
        )


class Processing(_Section):
    pixel_m: tuple[float, float]
    calibrated: bool
    noise_subtracted: bool
    trend_removed: bool
    wind_source: str | None = None


class Counts(_Section):
    """A count is None where it is not known, or was not asked for."""

    tiles: int
    judged: int
    screened: int = 0
    """Of those, the tiles cleared as plain sea without the network."""
    too_dark: int | None
    alerts: int | None = None
    labels: dict[str, int]
    unknown_share: float | None
    features: int
    alert_features: int | None = None
    slicks: int | None = None
    lookalikes: int | None = None
    not_assessed: int | None = None
    targets: int | None = None

    def warnings(self) -> Iterator[str]:
        if self.judged >= _FEWEST_TILES_FOR_MISFIT and (self.unknown_share or 0) > MISFIT_SHARE:
            yield (
                f"The model does not fit this sea or processing: {self.unknown_share:.0%} of the tiles are "
                "unknown, and nothing is ruled out in them. Check the units, the band and the pixel size, or "
                "train on chips of your own."
            )


class Areas(_Section):
    """In km². The sea is the sum of `judged`, `too_dark` and `too_masked`. None is not known."""

    sea: float
    judged: float
    unknown: float | None = None
    """Part of `judged`."""
    too_dark: float | None
    too_masked: float
    too_calm: float | None = None
    too_rough: float | None = None
    land: float
    no_data: float

    def warnings(self) -> Iterator[str]:
        if self.sea - self.judged > _NOTABLE_SHARE * self.sea:
            dark = f"{self.too_dark:,.0f} too dark and " if self.too_dark else ""
            yield (
                f"Of {self.sea:,.0f} km² of sea, {self.sea - self.judged:,.0f} were not analysed: {dark}"
                f"{self.too_masked:,.0f} too near to land or no-data. Nothing is ruled out there."
            )


class Provenance(_Section):
    """What is known before a scan. It tells whether a finished scan is the one asked for."""

    format_version: int
    seaglint: str = ""
    scene: str
    time: str | None = None
    input: InputRecord
    model: ModelRecord
    settings: Settings


class ScanRecord(Provenance):
    """With no sea, it ends at `problem`."""

    status: Literal["done", "no sea"]
    problem: str = ""
    polarisation: str | None = None
    units: str | None = None
    footprint: dict[str, Any] | None = None
    """A GeoJSON geometry."""
    processing: Processing | None = None
    counts: Counts | None = None
    area_km2: Areas | None = None
    legend: dict[str, str] = {}
    warnings: tuple[str, ...] = ()
    files: dict[str, int] = {}
    """The size of each file as it was written."""
    last_verdict: int = 0
    """The number, in verdicts.sqlite, of the last that these files have. `counts` are the model's."""

    @property
    def has_outlines(self) -> bool:
        """Whether slicks were looked for: not in format 1, nor by a model with no class of slick."""
        return self.counts is not None and self.counts.slicks is not None

    def row(self) -> dict[str, Cell]:
        """Its row of scenes.csv."""
        row: dict[str, Cell] = {"scene": self.scene, "status": self.status, "path": self.input.path}
        row |= {"time": self.time, "polarisation": self.polarisation, "units": self.units}
        row["model"] = self.model.name
        if (counts := self.counts) and (areas := self.area_km2):
            row |= {"tiles": counts.tiles, "findings": counts.features, "alerts": counts.alert_features}
            row |= counts.model_dump(
                include={"unknown_share", "slicks", "lookalikes", "not_assessed", "targets"}
            )
            row |= {f"{name}_km2": km2 for name, km2 in areas}
        return row | {"problem": self.problem, "warnings": " ".join(self.warnings)}


class FailedScene(_Section):
    """A scene that could not be scanned. It has no folder."""

    scene: str
    status: Literal["failed"]
    problem: str
    input: FileRecord

    def row(self) -> dict[str, Cell]:
        return {"scene": self.scene, "status": self.status, "path": self.input.path, "problem": self.problem}


def read_record(folder: Path) -> ScanRecord | None:
    """The folder's scan.json, unless it is missing or cut short."""
    try:
        content = json.loads((folder / RECORD).read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise SeaglintError(
                f"{folder}: scan format {version} is from a newer Seaglint. Upgrade to open it."
            )
        return ScanRecord.model_validate(content)
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
        return None


def require_record(folder: Path) -> ScanRecord:
    if (record := read_record(folder)) is None:
        raise SeaglintError(f"{folder / RECORD} is missing or cut short. Scan the scene again.")
    return record


def write_record(folder: Path, record: ScanRecord) -> ScanRecord:
    """Write scan.json with the sizes of the files beside it, and give it as it was written."""
    sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir()) if path.name != RECORD}
    record = record.model_copy(update={"files": record.files | sizes})
    (folder / RECORD).write_text(json.dumps(record.as_json(), indent=1, allow_nan=False) + "\n", "utf-8")
    return record
