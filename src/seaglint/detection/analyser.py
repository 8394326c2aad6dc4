"""From a scene to its result: find its slicks and phenomena, classify its tiles, and map them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from shapely.geometry import mapping

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import picture
from seaglint.detection.corrections import Corrections
from seaglint.detection.phenomena import Outlined, find_phenomena, mapped_classes
from seaglint.detection.phenomena.on_tiles import Reconciler
from seaglint.detection.phenomena.sea import SegmentedSea
from seaglint.detection.regions import classified_tiles, outlined_regions, tile_regions
from seaglint.detection.scene_maps import SceneMaps, footprint, scene_pixels, whole_footprint
from seaglint.detection.segmenter import COARSE_M, SCALES_M
from seaglint.detection.slicks.detector import DarkFeature, SlickDetector, candidates, candidates_in, outlined
from seaglint.detection.slicks.image import SeaImage
from seaglint.detection.slicks.on_tiles import agree_with_slicks
from seaglint.detection.tiles import TileResult, classify_tiles
from seaglint.detection.unknown_sea import UnknownSea, strict_threshold
from seaglint.detection.wind.field import Wind, shows_oil
from seaglint.errors import SeaglintError
from seaglint.findings.measure import Surroundings, platforms_in_reach
from seaglint.findings.record import Counts, InputRecord, Processing, Provenance, ScanRecord
from seaglint.findings.result import Findings, Illustrations, ScanResult
from seaglint.findings.slick import Assessment, Platform, Slick, Target
from seaglint.findings.slick_regions import slick_regions
from seaglint.findings.tiles import Region, in_order
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.readers.inputs import ChipInput
from seaglint.reports.explanation import ExplanationView
from seaglint.results import NOT_FINITE, UNKNOWN, Prediction
from seaglint.scenes.multilook import Mask
from seaglint.scenes.scene import Scene

EXPLAINED_REGIONS = 12
"""Each costs one more pass of the network."""


@dataclass(frozen=True)
class SceneAnalyser:
    model: Model
    options: PredictOptions

    def warm_up(self) -> None:
        """Load and compile the networks."""
        noise = np.random.default_rng(0).random((32, 32), np.float32) + 1
        chip = Chip(noise, noise > 0)
        list(self.model.stream([ChipInput("", chip)], predict_options=self.options))
        self.model.explain([chip], self.model.classes[:1], replace(self.options, training_chips=None))
        image = SeaImage.of_chip(chip)
        if self._detector:
            candidates(image)
        if self._detector or self._mapped_classes:
            image.maps.logits(COARSE_M)

    def analyse(
        self,
        scene: Scene,
        provenance: Provenance,
        targets: Sequence[Target],
        wind: Wind,
        platforms: Sequence[Platform],
        with_pixels: bool,
    ) -> tuple[ScanResult, bytes | None]:
        """The result, and the file of its pixels."""
        name, image = provenance.scene, SeaImage.of_scene(scene)
        with ThreadPoolExecutor(1) as beside:
            logits = outlined(image) if self._detector else None
            # What follows needs only one core for a while, so the segmenter and the pixels take the others.
            for scale_m in SCALES_M if self._mapped_classes else ():
                beside.submit(image.maps.logits, scale_m)
            pixels = beside.submit(scene_pixels, scene) if with_pixels else None
            found = [] if logits is None else candidates_in(logits, image)
            del logits
            dark = self._detector.in_scene(scene, name, wind, image, found) if self._detector else []
        slicks = [feature for feature in dark if feature.assessment.kind == "slick"]
        beneath = wind.beneath(slick.cells for slick in slicks)
        if self._mapped_classes:
            sea = SegmentedSea.of(scene, image.maps, targets, beneath.speed_ms, [one.cells for one in slicks])
            tiles, phenomena = self._tiles_and_phenomena(sea, name, dark)
        else:
            tiles = classify_tiles(scene, name, self._stream, None, self.model.background)
            tiles, phenomena = self._with_slicks(tiles, dark), []
        boxed = provenance.settings.extent is not None
        mapped = SceneMaps(
            scene, provenance.model, tiles, phenomena, slicks if self._detector else None, beneath, boxed
        )
        maps = mapped.layers()
        platforms = platforms_in_reach(platforms, maps)
        surroundings = Surroundings(maps, targets, platforms, wind.source)
        unknown = mapped.codes == mapped.legend.index(UNKNOWN) + 1
        measured = [_measured(feature, surroundings, unknown) for feature in dark]
        measured.sort(key=lambda slick: (slick.assessment.grade or "C", -slick.measures.area_m2))
        classified = tuple(classified_tiles(tiles, scene))
        regions = (
            *slick_regions([one for one in measured if one.assessment.grade], classified, self._watched),
            *outlined_regions(phenomena, tiles, scene, self._watched),
            *tile_regions(tiles, scene, self.model.background, self._watched),
        )
        findings = Findings(
            tuple(measured), classified, tuple(in_order(regions)), tuple(targets), tuple(platforms)
        )
        record = _record(provenance, mapped, self._counts(mapped, findings))
        illustrations = Illustrations(self._explain(scene, tiles, findings.regions))
        return ScanResult(record, findings, maps, illustrations), pixels.result() if pixels else None

    def _tiles_and_phenomena(
        self, sea: SegmentedSea, name: str, dark: Sequence[DarkFeature]
    ) -> tuple[list[TileResult], list[Outlined]]:
        background, classes, watched = self.model.background, self._mapped_classes, self._watched
        phenomena = find_phenomena(sea, classes)
        mapped = {*classes.values(), *self._dark_classes}
        # A miss rate was set on the backbone's answers, and only the backbone knows what the user taught it.
        every_tile = self.options.all_views or watched or self._corrections
        screens = not every_tile and {*self.model.classes} <= {*mapped, *background}
        unknown = UnknownSea(sea, phenomena, strict_threshold(self.model, self.options))
        tiles = classify_tiles(sea.scene, name, self._stream, unknown.search if screens else None, background)
        tiles = self._with_slicks(unknown.without_false_alarms(tiles, background[0]), dark)
        return Reconciler(sea.scene, mapped, background, watched, self._corrections)(tiles, phenomena)

    def _with_slicks(self, tiles: Sequence[TileResult], dark: Sequence[DarkFeature]) -> list[TileResult]:
        return agree_with_slicks(tiles, dark, self._dark_classes, self.model.background, self._watched)

    @cached_property
    def _dark_classes(self) -> list[str]:
        return [one.name for one in self._detector.assess.classes if one.is_dark] if self._detector else []

    @cached_property
    def _mapped_classes(self) -> dict[str, str]:
        return mapped_classes(self.model)

    @cached_property
    def _corrections(self) -> Corrections | None:
        return (
            self._detector.assess.corrections if self._detector else Corrections.of(self.model, self.options)
        )

    def _stream(self, chips: Iterable[ChipInput]) -> Iterator[Prediction]:
        for prediction in self.model.stream(chips, predict_options=self.options):
            # A broken network must not pass for sea that could not be seen.
            if prediction.problem == NOT_FINITE:
                raise SeaglintError(f"{prediction.path}: {NOT_FINITE}")
            yield prediction

    @cached_property
    def _watched(self) -> tuple[str, ...]:
        watch = self.model.watch(self.options)
        return watch.names if watch else ()

    @cached_property
    def _detector(self) -> SlickDetector | None:
        return SlickDetector.of(self.model, self.options, self._watched, self._stream)

    def _counts(self, mapped: SceneMaps, findings: Findings) -> Counts:
        tiles, has_slicks = mapped.tiles, mapped.slicks is not None
        labels = Counter(tile.prediction.label for tile in tiles)
        kinds = Counter(feature.assessment.kind for feature in findings.dark_features)
        analysed = len(tiles) - labels[""]
        too_dark = sum(tile.conditions.too_dark and not tile.prediction.label for tile in tiles)
        return Counts(
            tiles=len(tiles),
            judged=analysed,
            screened=sum(tile.screened for tile in tiles),
            too_dark=too_dark if mapped.scene.band.calibrated else None,
            alerts=sum(bool(tile.prediction.alert) for tile in tiles) if self._watched else None,
            labels={name: labels[name] for name in (*self.model.classes, UNKNOWN)},
            unknown_share=round(labels[UNKNOWN] / analysed, 4) if analysed else None,
            features=len(findings.regions),
            alert_features=sum(region.alerted for region in findings.regions) if self._watched else None,
            slicks=kinds["slick"] if has_slicks else None,
            lookalikes=kinds["lookalike"] if has_slicks else None,
            not_assessed=kinds["not assessed"] if has_slicks else None,
            targets=len(findings.targets),
        )

    def _explain(self, scene: Scene, tiles: Sequence[TileResult], found: Sequence[Region]) -> dict[str, Any]:
        """The segmenter's findings need none: their outlines are its maps."""
        by_id, by_tile = {result.tile_id: result.tile for result in tiles}, dict[str, Region]()
        for region in found:
            if region.mapped_by != "segmenter":
                by_tile.setdefault(region.tile_id, region)
        first = list(by_tile.values())[:EXPLAINED_REGIONS]
        # Behind an alert, the question is what looks like the watched class, whichever class won.
        labels = [
            region.alert.watched if region.alert and region.alerted else region.label for region in first
        ]
        chips = [scene.chip(by_id[region.tile_id]) for region in first]
        return {
            region.tile_id: asdict(ExplanationView.of(picture(chip, len(why.heat)), why.heat, why.nearest))
            for region, chip, why in zip(
                first, chips, self.model.explain(chips, labels, self.options), strict=True
            )
        }


def _measured(feature: DarkFeature, surroundings: Surroundings, unknown: Mask) -> Slick:
    wind_ms, assessment = feature.wind_ms, feature.assessment
    if assessment.grade and not shows_oil(wind_ms):
        assessment = replace(assessment, grade="B")
    # A look-alike that only the segmenter named cannot stand in sea that the backbone does not know.
    if assessment.confidence is None and unknown[feature.cells].mean() > 0.5:
        assessment = Assessment("not assessed", UNKNOWN, None, assessment.typicality, unfamiliar=True)
    return Slick(
        feature.slick_id, surroundings.measure(feature.shape, feature.damping_db, wind_ms), assessment
    )


def _record(provenance: Provenance, mapped: SceneMaps, counts: Counts) -> ScanRecord:
    scene, band, areas = mapped.scene, mapped.scene.band, mapped.areas_km2()
    down_m, across_m = band.spacing.at(band.shape[0] / 2)
    size = {
        "lines": band.shape[0],
        "pixels": band.shape[1],
        "pixel_m": (round(down_m, 2), round(across_m, 2)),
    }
    known = {
        "time": band.acquired,
        "input": InputRecord.model_validate({**band.details, **provenance.input.as_json(), **size}),
        "model": provenance.model.for_scene(counts, provenance.settings.false_unknown_rate, band.calibrated),
    }
    return ScanRecord(
        **dict(provenance.model_copy(update=known)),
        status="done",
        problem="",
        polarisation=band.polarisation or None,
        units=band.units,
        footprint=mapping(footprint(scene.grid, scene.extent)),
        whole_footprint=mapping(whole_footprint(scene)) if mapped.boxed else None,
        processing=Processing(
            pixel_m=(round(down_m * scene.rows.step, 2), round(across_m * scene.columns.step, 2)),
            calibrated=band.calibrated,
            noise_subtracted=band.noise is not None,
            trend_removed=band.incidence is not None,
            wind_source=mapped.wind.source or None,
        ),
        counts=counts,
        area_km2=areas,
        legend={str(code): label for code, label in enumerate(mapped.legend, 1)},
        warnings=(*band.warnings, *counts.warnings(), *areas.warnings()),
    )
