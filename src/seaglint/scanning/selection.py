"""Which scenes a scan is of: files, or the passes that a catalogue lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from seaglint.archive.archive import Archive, Listing
from seaglint.catalogues.catalogue import Catalogue, CatalogueOptions
from seaglint.catalogues.local_files import size_and_time
from seaglint.catalogues.slices import Slice
from seaglint.errors import UsageError
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef, Scenes, find_scenes
from seaglint.readers.time_range import TimeRange
from seaglint.scenes.area import Area
from seaglint.scenes.options import SceneOptions
from seaglint.tabular import Rows


@dataclass(frozen=True)
class Selection:
    files: Scenes | None
    """None searches the catalogue."""
    when: TimeRange
    options: SceneOptions
    source: CatalogueOptions
    time: str | datetime | None = None
    """For files that state none."""

    def __post_init__(self) -> None:
        if self.files is not None and self.source.catalogue:
            raise UsageError("Give scenes or --catalogue, not both.")
        if self.files is None and not ((self.options.area or self.options.bbox) and self.when.start):
            raise UsageError(
                "No scene was given. Name a Sentinel-1 zip or folder, or a GeoTIFF. Or give --area and "
                "--from, to search a catalogue."
            )
        if self.files is None and self.time is not None:
            raise UsageError(
                "--time is for files that state none. To search a catalogue, give --from and --to."
            )

    def scenes(self, stored: Iterable[Listing]) -> list[SceneRef]:
        if self.files is None:
            from seaglint.catalogues.passes import find_passes

            return find_passes(*self._search(stored))
        found = find_scenes(self.files, self.options.read_options, self.time).scenes
        kept = [scene for scene in found if scene.time is None or self.when.holds(scene.time)]
        if len(kept) < len(found):
            log.info("Scenes left out for lying outside --from and --to: %d.", len(found) - len(kept))
        return kept

    def described(self, stored: Iterable[Listing]) -> Rows:
        if self.files is None:
            from seaglint.catalogues.passes import describe_passes

            return describe_passes(*self._search(stored))
        return Rows(
            {"scene": scene.name, "time": scene.time, "read_mb": _megabytes(scene)}
            for scene in self.scenes(())
        )

    def _search(self, stored: Iterable[Listing]) -> tuple[Catalogue, Area, TimeRange, list[Slice]]:
        area = self.options.area or Area.of(self.options.bbox)
        slices = (Slice.of_scan(scan.input, scan.time) for scan in stored if covers(scan, self.options))
        return Catalogue.of(self.source), area, self.when, list(filter(None, slices))


def covers(scan: Listing, options: SceneOptions) -> bool:
    """Whether it is of the whole scene, or of the very part that is asked for."""
    return scan.extent in (None, options.area.checksum if options.area else options.bbox)


def stored_scans(out: Path | None) -> list[Listing]:
    """Nothing is written."""
    return list(Archive(out, writable=False).scans.values()) if out and out.is_dir() else []


def _megabytes(scene: SceneRef) -> float | None:
    return round(size_and_time(scene.path)[0] / 1e6, 1) if scene.files else None
