"""Scan one scene, and write its files."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.api.explain import for_a_page
from seaglint.maps.class_raster import write_classes
from seaglint.maps.geojson import Feature, write_features
from seaglint.maps.north_up import NorthUp
from seaglint.model.options import PredictOptions
from seaglint.reports.explanation import ExplanationView
from seaglint.scanning.findings import merged_features, tile_features
from seaglint.scanning.folder import CLASSES, FEATURES, FORMAT_VERSION, REPORT, SUMMARY, TILES, scan_record
from seaglint.scanning.inputs import stamp
from seaglint.scanning.page import draw_page
from seaglint.scanning.result import ScanResult, answer_tiles
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions
from seaglint.scenes.read import NoSea, read_scene

if TYPE_CHECKING:
    from seaglint.model.model import Model

EXPLAINED_FINDINGS = 12
"""Each costs one more network pass."""


@dataclass(frozen=True)
class Scanned:
    summary: dict[str, Any]
    tiles: list[Feature]
    features: list[Feature]
    scan_result: ScanResult | None = None
    reasons: Mapping[str, ExplanationView] = field(default_factory=dict)
    """For the first findings, by the id of their best tile."""

    def write(self, folder: Path) -> None:
        write_features(folder / TILES, self.tiles, scan_record(self.summary))
        write_features(folder / FEATURES, self.features)
        if self.scan_result:
            view = NorthUp.of(self.scan_result.scene)
            write_classes(folder / CLASSES, self.scan_result, view)
            page = draw_page(self.scan_result, view, self.summary, self.tiles, self.features, self.reasons)
            (folder / REPORT).write_text(page, "utf-8", "backslashreplace")
        self.summary["files"] = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
        (folder / SUMMARY).write_text(json.dumps(self.summary, indent=1, allow_nan=False) + "\n", "utf-8")


@dataclass(frozen=True)
class Scanner:
    """A model with every setting that can change an answer."""

    model: "Model"
    tile_km: float
    options: SceneOptions
    predict_options: PredictOptions

    def heading(self, path: Path) -> dict[str, Any]:
        """The part of scan.json that is known beforehand, and says whether a finished scan is this one."""
        model, options, threshold = self.model, self.options, self.model.threshold(self.predict_options)
        read_options, watch = asdict(options.read_options), model.watch(self.predict_options)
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
                **read_options,
                "band": None if read_options["band"] is None else str(read_options["band"]).upper(),
                "false_unknown_rate": threshold.rate,
                "views": self.predict_options.views,
                "all_views": self.predict_options.all_views or None,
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
        answers = answer_tiles(
            scene, name, lambda chips: model.stream(chips, predict_options=self.predict_options)
        )
        watched = heading["settings"]["watch"]
        scan_result = ScanResult(
            name, scene, tuple(model.classes), tuple(model.background), tuple(answers), watched
        )
        features, band = merged_features(scan_result), scene.band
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
                **scan_result.counts(),
                "features": len(features),
                "alert_features": alerts if watched else None,
            },
            "area_km2": scan_result.areas_km2(),
            "legend": {str(code): label for code, label in enumerate(scan_result.legend, 1)},
            "warnings": scan_result.warnings(),
        }
        return Scanned(
            summary, tile_features(scan_result), features, scan_result, self._reasons(scan_result, features)
        )

    def _reasons(self, scan_result: ScanResult, features: list[Feature]) -> dict[str, ExplanationView]:
        answers = {answer.tile_id: answer for answer in scan_result.answers}
        first = [feature["properties"] for feature in features[:EXPLAINED_FINDINGS]]
        best = [answers[finding["tile_id"]] for finding in first]
        # Behind an alert, the question is what looks like the watched class, whichever class won.
        labels = [(one.prediction.alert and scan_result.watched) or one.prediction.label for one in best]
        chips = [scan_result.scene.chip(one.tile) for one in best]
        reasons = for_a_page(self.model, chips, labels, self.predict_options.device)
        return {one.tile_id: why for one, why in zip(best, reasons, strict=True)}
