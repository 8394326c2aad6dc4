"""Scan one scene: read it, classify its tiles, find its slicks, and describe what was found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import shapely

from seaglint.chips.prepare import picture
from seaglint.errors import SeaglintError
from seaglint.maps.geojson import Feature, to_geometries
from seaglint.model.model import Model
from seaglint.readers.find_scenes import SceneRef
from seaglint.readers.inputs import Source
from seaglint.reports.explanation import ExplanationView
from seaglint.results import NOT_FINITE, Prediction
from seaglint.scanning.features import cell_outline, dark_features, merged_features, tile_features
from seaglint.scanning.folder import FEATURES, LOOKALIKES, SLICKS, TARGETS, TILES
from seaglint.scanning.identity import identify_scene
from seaglint.scanning.options import ScanOptions
from seaglint.scanning.output import ScanOutput
from seaglint.scanning.predictor import Predictor
from seaglint.scanning.record import (
    FORMAT_VERSION,
    InputRecord,
    ModelRecord,
    Processing,
    Provenance,
    ScanRecord,
)
from seaglint.scanning.result import ScanResult
from seaglint.scanning.tiles import agree_with_outlines, classify_tiles
from seaglint.scenes.read import NoSea, read_scene
from seaglint.slicks.detector import SlickDetector
from seaglint.slicks.grades import OIL, SlickClass
from seaglint.slicks.targets import TargetDetector, target_features
from seaglint.slicks.wind import scene_wind

EXPLAINED_FINDINGS = 12
"""Each costs one more network pass."""


@dataclass(frozen=True)
class Scanner:
    model: Predictor
    options: ScanOptions

    def provenance(self, scene: SceneRef) -> Provenance:
        model, watch = self.model, self.model.watch(self.options.predict)
        return Provenance(
            format_version=FORMAT_VERSION,
            seaglint=version("seaglint"),
            scene=scene.name,
            time=scene.time,
            input=identify_scene(scene),
            model=ModelRecord(
                name=model.name,
                fingerprint=model.fingerprint,
                classes=model.classes,
                background=model.background,
                size_px=model.size_px,
                promise=model.threshold(self.options.predict).promise(),
                alert_promise=watch.promise() if watch else None,
            ),
            settings=self.options.settings(model, scene.time),
        )

    def scan(self, source: SceneRef, provenance: Provenance) -> ScanOutput:
        model, options, name, cfar = self.model, self.options, provenance.scene, TargetDetector()
        try:
            scene = read_scene(source, provenance.settings.tile_km, model.size_px, options.scene, cfar)
        except NoSea as error:
            record = ScanRecord(**dict(provenance), status="no sea", problem=str(error))
            return ScanOutput(record, {file: [] for file in (TILES, FEATURES, SLICKS, LOOKALIKES, TARGETS)})
        wind, targets = scene_wind(scene, options.wind), cfar.targets(scene)
        tiles = classify_tiles(scene, name, self._stream)
        dark = self._detector.in_scene(scene, name) if self._detector else None
        if self._detector and dark is not None:
            outlined = [one.name for one in self._detector.classes if one.is_dark]
            tiles = agree_with_outlines(tiles, dark, outlined, model.background, self._watched)
        slicks, lookalikes = dark_features(dark or [], name, wind, targets, options.platforms)
        wind = wind.beneath(cell_outline(one) for one in dark or [] if one.verdict.kind == "slick")
        result = ScanResult(name, scene, model.classes, model.background, tiles, self._watched, dark, wind)
        layers = {
            TILES: tile_features(result),
            FEATURES: merged_features(result),
            SLICKS: slicks,
            LOOKALIKES: lookalikes,
            TARGETS: target_features(targets, name, scene.band.acquired),
        }
        record = _record(provenance, result, layers)
        return ScanOutput(record, layers, result, self._explain(result, layers[FEATURES]))

    def _stream(self, chips: Iterable[Source]) -> Iterator[Prediction]:
        for prediction in self.model.stream(chips, predict_options=self.options.predict):
            # A broken network must not pass for sea that could not be seen.
            if prediction.problem == NOT_FINITE:
                raise SeaglintError(f"{prediction.path}: {NOT_FINITE}")
            yield prediction

    @cached_property
    def _watched(self) -> tuple[str, ...]:
        watch = self.model.watch(self.options.predict)
        return watch.names if watch else ()

    @cached_property
    def _detector(self) -> SlickDetector | None:
        model, predict = self.model, self.options.predict
        if isinstance(model, Model):
            return SlickDetector.of(model, predict, self._watched, self._stream)
        # Another predictor has no held-out chips to set the grades by.
        names = [name for name in dict.fromkeys((OIL, *self._watched)) if name in model.classes]
        classes = tuple(SlickClass(name, likely=0.9, possible=0.5) for name in names)
        return SlickDetector(classes, self._stream) if classes else None

    def _explain(self, result: ScanResult, findings: list[Feature]) -> dict[str, ExplanationView]:
        tiles = {one.tile_id: one.tile for one in result.tiles}
        first = [finding["properties"] for finding in findings[:EXPLAINED_FINDINGS]]
        # Behind an alert, the question is what looks like the watched class, whichever class won.
        labels = [one["watched"] if one.get("alert") else one["label"] for one in first]
        chips = [result.scene.chip(tiles[one["tile_id"]]) for one in first]
        explained = self.model.explain(chips, labels, self.options.predict.device) if chips else []
        return {
            one["tile_id"]: ExplanationView.of(picture(chip, len(why.heat)), why.heat, why.nearest)
            for one, chip, why in zip(first, chips, explained, strict=True)
        }


def _record(provenance: Provenance, result: ScanResult, layers: dict[str, list[Feature]]) -> ScanRecord:
    scene, band = result.scene, result.scene.band
    down_m, across_m = band.spacing.at(band.shape[0] / 2)
    size = {
        "lines": band.shape[0],
        "pixels": band.shape[1],
        "pixel_m": (round(down_m, 2), round(across_m, 2)),
    }
    counts, areas = result.counts(layers), result.areas_km2()
    outline = shapely.segmentize(shapely.box(0, 0, *scene.extent[::-1]), max(scene.extent) / 4)
    known = {
        "time": band.acquired,
        "input": InputRecord.model_validate({**provenance.input.as_json(), **band.details, **size}),
        "model": provenance.model.for_scene(counts.unknown_share, band.calibrated),
    }
    return ScanRecord(
        **dict(provenance.model_copy(update=known)),
        status="done",
        problem="",
        polarisation=band.polarisation or None,
        units=band.units,
        footprint=to_geometries([outline], scene.grid)[0],
        processing=Processing(
            pixel_m=(round(down_m * scene.rows.step, 2), round(across_m * scene.columns.step, 2)),
            calibrated=band.calibrated,
            noise_subtracted=band.noise is not None,
            trend_removed=band.incidence is not None,
            wind_source=result.wind.source or None,
        ),
        counts=counts,
        area_km2=areas,
        legend={str(code): label for code, label in enumerate(result.legend, 1)},
        warnings=(*band.warnings, *counts.warnings(), *areas.warnings()),
    )
