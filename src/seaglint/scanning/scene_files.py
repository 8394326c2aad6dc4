"""Write a scanned scene's files."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from zipfile import ZipFile

from seaglint.maps.class_raster import on_map, write_classes, write_visibility
from seaglint.maps.colours import class_colours
from seaglint.maps.geojson import Feature, write_features
from seaglint.maps.north_up import NorthUp
from seaglint.reports.explanation import ExplanationView
from seaglint.scanning.analysis.result import ScanResult
from seaglint.scanning.folder import CLASSES, REPORT, TILES, VISIBILITY, tiles_member
from seaglint.scanning.pages.picture import PICTURE, ScenePicture
from seaglint.scanning.pages.report import write_report
from seaglint.scanning.record import ScanRecord, write_record


@dataclass(frozen=True)
class ScanOutput:
    """A scene's record and GeoJSON layers, with what its rasters and page are drawn from."""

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
            view, colours = NorthUp.of(result.scene), class_colours(result.classes, result.background)
            write_classes(folder / CLASSES, on_map(view, result.codes), result.legend, colours)
            if result.dark_features is not None:
                write_visibility(folder / VISIBILITY, view, result.wind.visibility())
            analysed = (result.codes > 0) & (result.codes < len(result.legend) - 1)
            reasons = {tile_id: asdict(view) for tile_id, view in self.explanations.items()}
            ScenePicture.of(result.scene, analysed).store(folder / PICTURE, folder, reasons)
            with ZipFile(folder / PICTURE) as archive:
                write_report(folder / REPORT, self.record, self.layers, archive)
        return write_record(folder, self.record)
