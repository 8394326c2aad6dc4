"""The record of a scan: what was scanned, with which model and settings, and what came of it."""

import json
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from shapely.geometry import shape

from seaglint.chips.chip import ReadOptions, Units
from seaglint.chips.roles import Role
from seaglint.findings.scene_id import SceneId
from seaglint.scenes.area import Area
from seaglint.scenes.box import Box
from seaglint.scenes.options import SceneOptions

FORMAT_VERSION = 3
MISFIT_SHARE = 0.4
"""With more of its tiles unknown, a sea is not one that the model knows."""
_FEWEST_TILES_FOR_MISFIT = 4
_NOTABLE_SHARE = 0.1
_CONTRADICTING_CHANCE = 0.05
"""A scene contradicts the promise if known sea would give as many unknown tiles less often than this."""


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
    """Of the content. Scans of format 1 have none."""


class InputRecord(FileRecord):
    """A reader adds what it knows of its source, such as `mission` and `mode`."""

    part: str = ""
    """Which scene, of a file that holds several."""
    kind: str = ""
    lines: int = 0
    pixels: int = 0
    pixel_m: tuple[float, float] | None = None
    mission: str = ""
    """The satellite, such as S1A, if the source says."""
    end_time: str | None = None
    catalogue: str = ""
    """The name or the address of the catalogue that it was read from. `path` is then its item's id."""


class ModelRecord(_Section):
    name: str
    fingerprint: str
    classes: tuple[str, ...]
    background: tuple[str, ...]
    roles: dict[str, Role]
    size_px: int
    promise: str
    alert_promise: str | None = None

    @property
    def slick_classes(self) -> list[str]:
        return [name for name in self.classes if self.roles[name] is Role.SLICK]

    def for_scene(self, counts: "Counts", false_unknown_rate: float, calibrated: bool) -> Self:
        """Without the promises that the scene itself contradicts."""
        from scipy.special import bdtrc

        share, void = counts.unknown_share or 0, {}
        misfit = share > MISFIT_SHARE
        chance = bdtrc(round(share * counts.judged) - 1, counts.judged, false_unknown_rate) if share else 1
        if misfit or chance < _CONTRADICTING_CHANCE:
            void["promise"] = (
                f"No error rate holds here: {share:.0%} of the tiles are unknown, so this sea is unlike the "
                "training chips or shows something new."
            )
        if self.alert_promise and (misfit or not counts.judged):
            void["alert_promise"] = "No miss rate holds for this scene: the model does not know this sea."
        elif self.alert_promise and not calibrated:
            void["alert_promise"] = (
                "No miss rate holds for this scene: it is not calibrated, so sea too dark to show a slick "
                "cannot be told."
            )
        return self.model_copy(update=void)


class AreaRecord(_Section):
    name: str
    checksum: str
    km2: float
    """Of the whole area, land included."""
    outline: dict[str, Any] | None = None
    """Its part around the scene, as a GeoJSON geometry. None before the scene is read, or with no sea."""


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
    area: AreaRecord | None = None

    @property
    def extent(self) -> Box | str | None:
        """Tells apart the scans of different parts of one scene. None if all of it was asked for."""
        return self.area.checksum if self.area else self.bbox

    def scene_options(self) -> SceneOptions:
        """The options that read and tile the scene as this scan did."""
        return SceneOptions(
            read_options=ReadOptions(self.units, self.nodata, self.band),
            land=self.land if isinstance(self.land, str) else self.land.path,
            land_buffer_km=self.land_buffer_km,
            bbox=self.bbox,
            overlap=self.overlap,
            area=Area(self.area.name, shape(self.area.outline)) if self.area and self.area.outline else None,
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
    """Of those, the tiles that the backbone did not see."""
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
    land_buffer: float | None = None
    """The sea that was masked for being near land. It is part of `land`."""
    no_data: float
    outside_box: float | None = None
    """What `--bbox` or `--area` left out of the scene, land included. It is in none of the other areas."""

    @property
    def left_out(self) -> float:
        """The sea that was not analysed, and all that lies outside the box."""
        return self.sea - self.judged + (self.land_buffer or 0) + (self.outside_box or 0)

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
    former_product: str | None = None
    """What identified it before: in a scan of format 1, or when it was read from another source."""

    @property
    def products(self) -> list[str]:
        """What identifies the product now, and what did before."""
        return [key for key in (self.input.checksum, self.former_product) if key]

    @property
    def scene_id(self) -> SceneId:
        return SceneId(self.products[0], self.input.part, self.time and self.time[:10], self.scene)


class ScanRecord(Provenance):
    """With no sea, it ends at `problem`."""

    status: Literal["done", "no sea"]
    problem: str = ""
    polarisation: str | None = None
    units: str | None = None
    footprint: dict[str, Any] | None = None
    """Of the part that was read, as a GeoJSON geometry."""
    whole_footprint: dict[str, Any] | None = None
    """Of the whole scene, if `--bbox` or `--area` left some of it out."""
    processing: Processing | None = None
    counts: Counts | None = None
    area_km2: Areas | None = None
    legend: dict[str, str] = {}
    warnings: tuple[str, ...] = ()

    @property
    def has_outlines(self) -> bool:
        """Whether slicks were looked for: a model with no class of slick does not."""
        return self.counts is not None and self.counts.slicks is not None


class FailedScene(_Section):
    """A scene that could not be scanned. It has no folder."""

    scene: str
    status: Literal["failed"]
    problem: str
    input: InputRecord
