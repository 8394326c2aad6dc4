"""Scan one scene, and write its files."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

from seaglint.chips.prepare import picture
from seaglint.errors import UsageError
from seaglint.maps.class_raster import write_classes
from seaglint.maps.geojson import Feature, write_features
from seaglint.maps.north_up import NorthUp
from seaglint.model.options import PredictOptions
from seaglint.progress import log
from seaglint.reports.explanation import ExplanationView
from seaglint.scanning.findings import merged_features, tile_features
from seaglint.scanning.folder import CLASSES, FEATURES, REPORT, TILES, tiles_member
from seaglint.scanning.inputs import stamp
from seaglint.scanning.page import draw_page
from seaglint.scanning.predictor import Predictor
from seaglint.scanning.record import (
    FORMAT_VERSION,
    RECORD,
    FileRecord,
    InputRecord,
    ModelRecord,
    Processing,
    Provenance,
    ScanRecord,
    Settings,
)
from seaglint.scanning.result import ScanResult, classify_tiles, coverage_warnings
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions
from seaglint.scenes.read import NoSea, read_scene

EXPLAINED_FINDINGS = 12
"""Each costs one more network pass."""


@dataclass(frozen=True)
class ScanOutput:
    """A scene's record and GeoJSON layers, with what its raster and page are drawn from."""

    record: ScanRecord
    layers: Mapping[str, list[Feature]]
    """By file name."""
    result: ScanResult | None = None
    explanations: Mapping[str, ExplanationView] = field(default_factory=dict)
    """For the first findings, by the id of their best tile."""

    def write(self, folder: Path) -> ScanRecord:
        """Gives the record as it was written, with its files."""
        for name, features in self.layers.items():
            write_features(folder / name, features, tiles_member(self.record) if name == TILES else None)
        if result := self.result:
            view = NorthUp.of(result.scene)
            write_classes(folder / CLASSES, view, result.codes, result.legend, result.colours)
            tiles, findings = self.layers[TILES], self.layers[FEATURES]
            page = draw_page(result, view, self.record, tiles, findings, self.explanations)
            (folder / REPORT).write_text(page, "utf-8", "backslashreplace")
        sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
        record = self.record.model_copy(update={"files": sizes})
        (folder / RECORD).write_text(json.dumps(record.as_json(), indent=1, allow_nan=False) + "\n", "utf-8")
        return record


@dataclass(frozen=True)
class Scanner:
    """A model with every setting that can change an answer."""

    model: Predictor
    tile_km: float
    options: SceneOptions
    predict_options: PredictOptions

    @classmethod
    def of(
        cls, model: Predictor, tile_km: float | None, options: SceneOptions, predict_options: PredictOptions
    ) -> Self:
        """With no `tile_km`, tiles are as wide as the model's chips."""
        tile_km = model.tile_km if tile_km is None else tile_km
        if tile_km is None:
            raise UsageError("This model does not say how wide its chips are on the ground. Add --tile-km.")
        if not 0.01 <= tile_km <= 1000:
            raise UsageError(f"--tile-km {tile_km:g}: give kilometres, from 0.01 to 1000.")
        if model.tile_km and not math.isclose(tile_km, model.tile_km, rel_tol=0.25):
            log.warning(
                "The model learned from %g km chips, and may not fit %g km tiles.", model.tile_km, tile_km
            )
        return cls(model, float(tile_km), options, predict_options)

    def provenance(self, path: Path, name: str) -> Provenance:
        model, options, predict = self.model, self.options, self.predict_options
        read, threshold, watch = options.read_options, model.threshold(predict), model.watch(predict)
        land = options.land if options.land in (OSM, NO_LAND) else FileRecord(**stamp(Path(options.land)))
        return Provenance(
            format_version=FORMAT_VERSION,
            seaglint=version("seaglint"),
            scene=name,
            input=InputRecord(**stamp(path)),
            model=ModelRecord(
                name=model.name,
                fingerprint=model.fingerprint,
                classes=model.classes,
                background=model.background,
                size_px=model.size_px,
                promise=threshold.promise(),
                alert_promise=watch.promise() if watch else None,
            ),
            settings=Settings(
                tile_km=self.tile_km,
                overlap=options.overlap,
                bbox=options.bbox,
                land=land,
                land_buffer_km=options.land_buffer_km,
                units=read.units,
                # NaN and the infinities are always no-data.
                nodata=read.nodata if read.nodata is not None and math.isfinite(read.nodata) else None,
                band=None if read.band is None else str(read.band).upper(),
                false_unknown_rate=threshold.rate,
                views=predict.views,
                all_views=predict.all_views or None,
                watch=watch.name if watch else None,
                miss_rate=watch.rate if watch else None,
            ),
        )

    def scan(self, path: Path, provenance: Provenance) -> ScanOutput:
        model, name = self.model, provenance.scene
        try:
            scene = read_scene(path, self.tile_km, model.size_px, self.options)
        except NoSea as error:
            record = ScanRecord(**dict(provenance), status="no sea", problem=str(error))
            return ScanOutput(record, {TILES: [], FEATURES: []})
        tiles = classify_tiles(scene, name, model, self.predict_options)
        result = ScanResult(name, scene, model.classes, model.background, tiles, provenance.settings.watch)
        findings = merged_features(result)
        layers = {TILES: tile_features(result), FEATURES: findings}
        return ScanOutput(
            _record(provenance, result, findings), layers, result, self._explain(result, findings)
        )

    def _explain(self, result: ScanResult, findings: list[Feature]) -> dict[str, ExplanationView]:
        tiles = {one.tile_id: one for one in result.tiles}
        best = [tiles[finding["properties"]["tile_id"]] for finding in findings[:EXPLAINED_FINDINGS]]
        # Behind an alert, the question is what looks like the watched class, whichever class won.
        labels = [(one.prediction.alert and result.watched) or one.prediction.label for one in best]
        chips = [result.scene.chip(one.tile) for one in best]
        explained = self.model.explain(chips, labels, self.predict_options.device) if chips else []
        return {
            one.tile_id: ExplanationView.of(picture(chip, len(why.heat)), why.heat, why.nearest)
            for one, chip, why in zip(best, chips, explained, strict=True)
        }


def _record(provenance: Provenance, result: ScanResult, findings: list[Feature]) -> ScanRecord:
    scene, band = result.scene, result.scene.band
    down_m, across_m = band.spacing.at(band.shape[0] / 2)
    size = {
        "lines": band.shape[0],
        "pixels": band.shape[1],
        "pixel_m": (round(down_m, 2), round(across_m, 2)),
    }
    source = InputRecord.model_validate({**provenance.input.as_json(), **band.details, **size})
    counts, areas = result.counts([finding["properties"] for finding in findings]), result.areas_km2()
    return ScanRecord(
        **dict(provenance.model_copy(update={"input": source})),
        status="done",
        problem="",
        time=band.acquired,
        polarisation=band.polarisation or None,
        units=band.units,
        processing=Processing(
            pixel_m=(round(down_m * scene.rows.step, 2), round(across_m * scene.columns.step, 2)),
            calibrated=band.calibrated,
            noise_subtracted=band.noise is not None,
            trend_removed=band.incidence is not None,
        ),
        counts=counts,
        area_km2=areas,
        legend={str(code): label for code, label in enumerate(result.legend, 1)},
        warnings=(*band.warnings, *coverage_warnings(counts, areas)),
    )
