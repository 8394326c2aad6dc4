"""Scan one scene, and write its files."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.jobs.explain import for_a_page
from seaglint.jobs.scan_folder import CLASSES, FEATURES, FORMAT_VERSION, REPORT, SUMMARY, TILES, scan_record
from seaglint.jobs.scan_inputs import stamp
from seaglint.jobs.scan_page import draw_page
from seaglint.model.answering import Answering
from seaglint.reports.explanation import Why
from seaglint.scenes.classmap import write_classes
from seaglint.scenes.features import merged_features, tile_features
from seaglint.scenes.geojson import Feature, write_features
from seaglint.scenes.northup import NorthUp
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions
from seaglint.scenes.read import NoSea, read_scene
from seaglint.scenes.survey import Survey, answer_tiles

if TYPE_CHECKING:
    from seaglint.model.model import Model

EXPLAINED_FINDINGS = 12
"""Each costs one more network pass."""


@dataclass(frozen=True)
class Scanned:
    summary: dict[str, Any]
    tiles: list[Feature]
    features: list[Feature]
    survey: Survey | None = None
    reasons: Mapping[str, Why] = field(default_factory=dict)
    """For the first findings, by the id of their best tile."""

    def write(self, folder: Path) -> None:
        write_features(folder / TILES, self.tiles, scan_record(self.summary))
        write_features(folder / FEATURES, self.features)
        if self.survey:
            view = NorthUp.of(self.survey.scene)
            write_classes(folder / CLASSES, self.survey, view)
            page = draw_page(self.survey, view, self.summary, self.tiles, self.features, self.reasons)
            (folder / REPORT).write_text(page, "utf-8", "backslashreplace")
        self.summary["files"] = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
        (folder / SUMMARY).write_text(json.dumps(self.summary, indent=1, allow_nan=False) + "\n", "utf-8")


@dataclass(frozen=True)
class Scanner:
    """A model with every setting that can change an answer."""

    model: "Model"
    tile_km: float
    options: SceneOptions
    answering: Answering

    def heading(self, path: Path) -> dict[str, Any]:
        """The part of scan.json that is known beforehand, and says whether a finished scan is this one."""
        model, options, threshold = self.model, self.options, self.model.threshold(self.answering)
        reading, watch = asdict(options.reading), model.watch(self.answering)
        heading = {
            "format_version": FORMAT_VERSION,
            "seaglint": version("seaglint"),
            "input": stamp(path),
            "model": {
                "name": model.name,
                "fingerprint": model.fingerprint,
                "classes": model.classes,
                "background": model.background,
                "size_px": model.size_px,
                "promise": threshold.promise(),
                "alert_promise": watch.promise() if watch else None,
            },
            "settings": {
                "tile_km": self.tile_km,
                "overlap": options.overlap,
                "bbox": options.bbox,
                "land": options.land if options.land in (OSM, NO_LAND) else stamp(Path(options.land)),
                "land_buffer_km": options.land_buffer_km,
                **reading,
                "band": None if reading["band"] is None else str(reading["band"]).upper(),
                "false_unknown_rate": threshold.rate,
                "views": self.answering.views,
                "all_views": self.answering.all_views or None,
                "watch": watch.name if watch else None,
                "miss_rate": watch.misses.rate if watch else None,
            },
        }
        # As it will read back. A --nodata of NaN is no setting at all, since NaN is always no-data.
        return dict(json.loads(json.dumps(heading), parse_constant=lambda _: None))

    def scan(self, path: Path, name: str, heading: Mapping[str, Any]) -> Scanned:
        model = self.model
        try:
            scene = read_scene(path, self.tile_km, model.size_px, self.options)
        except NoSea as error:
            return Scanned({"scene": name, "status": "no sea", "problem": str(error), **heading}, [], [])
        answers = answer_tiles(scene, name, lambda chips: model.stream(chips, answering=self.answering))
        watched = heading["settings"]["watch"]
        survey = Survey(name, scene, tuple(model.classes), tuple(model.background), tuple(answers), watched)
        features, band = merged_features(survey), scene.band
        down_m, across_m = band.spacing.at(band.shape[0] / 2)
        alerts = sum(bool(feature["properties"].get("alert")) for feature in features)
        summary = {
            "scene": name,
            "status": "done",
            "problem": "",
            **heading,
            "input": {
                **heading["input"],
                **band.details,
                "lines": band.shape[0],
                "pixels": band.shape[1],
                "pixel_m": [round(down_m, 2), round(across_m, 2)],
            },
            "time": band.acquired,
            "polarisation": band.polarisation or None,
            "units": band.units,
            "processing": {
                "pixel_m": [round(down_m * scene.rows.step, 2), round(across_m * scene.columns.step, 2)],
                "calibrated": band.calibrated,
                "noise_subtracted": band.noise is not None,
                "trend_removed": band.incidence is not None,
            },
            "counts": {
                **survey.counts(),
                "features": len(features),
                "alert_features": alerts if watched else None,
            },
            "area_km2": survey.areas_km2(),
            "legend": {str(code): label for code, label in enumerate(survey.legend, 1)},
            "warnings": survey.warnings(),
        }
        return Scanned(summary, tile_features(survey), features, survey, self._reasons(survey, features))

    def _reasons(self, survey: Survey, features: list[Feature]) -> dict[str, Why]:
        answers = {answer.tile_id: answer for answer in survey.answers}
        first = [feature["properties"] for feature in features[:EXPLAINED_FINDINGS]]
        best = [answers[finding["tile_id"]] for finding in first]
        # Behind an alert, the question is what looks like the watched class, whichever class won.
        labels = [(one.prediction.alert and survey.watched) or one.prediction.label for one in best]
        chips = [survey.scene.chip(one.tile) for one in best]
        reasons = for_a_page(self.model, chips, labels, self.answering.device)
        return {one.tile_id: why for one, why in zip(best, reasons, strict=True)}
