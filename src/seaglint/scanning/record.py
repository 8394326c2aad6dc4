"""scan.json: what was scanned, with which model and settings, and what came of it."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from seaglint.chips.chip import ReadOptions, Units
from seaglint.scenes.options import Box, SceneOptions

FORMAT_VERSION = 1
RECORD = "scan.json"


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


class InputRecord(FileRecord):
    """A reader adds what it knows of its source, such as `mission` and `mode`."""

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
    miss_rate: float | None = None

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


class Counts(_Section):
    tiles: int
    judged: int
    too_dark: int
    alerts: int | None = None
    labels: dict[str, int]
    unknown_share: float | None
    features: int
    alert_features: int | None = None


class Areas(_Section):
    """In km². The sea is the sum of `judged`, `too_dark` and `too_masked`."""

    sea: float
    judged: float
    too_dark: float
    too_masked: float
    land: float
    no_data: float


class Provenance(_Section):
    """What is known before a scan. It tells whether a finished scan is the one asked for."""

    format_version: int
    seaglint: str = ""
    scene: str
    input: InputRecord
    model: ModelRecord
    settings: Settings


class ScanRecord(Provenance):
    """With no sea, it ends at `problem`."""

    status: Literal["done", "no sea"]
    problem: str = ""
    time: str | None = None
    polarisation: str | None = None
    units: str | None = None
    processing: Processing | None = None
    counts: Counts | None = None
    area_km2: Areas | None = None
    legend: dict[str, str] = {}
    warnings: tuple[str, ...] = ()
    files: dict[str, int] = {}
    """The size of each file as it was written."""


class FailedScene(_Section):
    """A scene that could not be scanned. It has no folder."""

    scene: str
    status: Literal["failed"]
    problem: str
    input: FileRecord


def read_record(folder: Path) -> ScanRecord | None:
    """The folder's scan.json, unless it is missing or cut short."""
    try:
        return ScanRecord.model_validate(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
