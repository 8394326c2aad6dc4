"""A scan of format 1 or 2 as today's result. Those formats had only what are now exports."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import shapely
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile

from seaglint.archive import folder as names
from seaglint.archive.journal import Journal
from seaglint.archive.migrations import format1, format2
from seaglint.archive.migrations.features import Feature, region_of, slick_of, target_of, tile_of
from seaglint.archive.migrations.picture import OldPicture
from seaglint.archive.migrations.records import read_old_json, record_of
from seaglint.detection.slicks.outlines import shape_of_polygon
from seaglint.errors import SeaglintError
from seaglint.findings.maps import MapGrid, MapLayers, Surface
from seaglint.findings.measure import runs_off_scene
from seaglint.findings.pixels import encode_pixels, nearest_pixels, warped
from seaglint.findings.record import FailedScene, InputRecord, ScanRecord
from seaglint.findings.result import Findings, Illustrations, ScanResult
from seaglint.findings.slick import Slick
from seaglint.output_folder import OutputFolder
from seaglint.scenes.box import in_box
from seaglint.tables.read import read_table

_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError),
    *(BadZipFile, RasterioError, shapely.errors.ShapelyError),
)


def migrated(folder: Path, with_pixels: bool) -> tuple[ScanResult, bytes | None]:
    """The result and its pixels. Nothing is written."""
    content = read_old_json(folder)
    # These formats do not say when a scan was made. Review never rewrote their picture, so its time does.
    made = (
        next(path for name in (format2.PICTURE, names.RECORD) if (path := folder / name).exists())
        .stat()
        .st_mtime
    )
    try:
        record = record_of(content)
        if record.status != "done":
            return ScanResult(record, scanned_at=made), None
        maps, legend, picture = _maps(folder, record, with_pixels)
        findings = _findings(folder, record, maps)
    except _DAMAGE as error:
        cause = (
            f"{Path(error.filename).name} is missing" if isinstance(error, FileNotFoundError) else repr(error)
        )
        raise SeaglintError(
            f"{folder} cannot be brought to this release's format ({cause}). Restore its files, or "
            "scan the scene again: its verdicts are kept."
        ) from error
    illustrations = Illustrations(picture.reasons if picture else {})
    result = ScanResult(record.model_copy(update={"legend": legend}), findings, maps, illustrations, made)
    return result, encode_pixels(
        picture.grey, picture.grid, picture.pixel_m, maps.grid, maps.surface
    ) if picture and with_pixels else None


def adopt_exports(folder: Path, journal: Journal) -> None:
    """Keep what only the old lists hold, and let files that were never edited be replaced without a copy."""
    maps, content = folder.parent, read_old_json(folder)
    with suppress(SeaglintError):
        known = {failure.input.path for _, failure in journal.failures()}
        for _, row in read_table(maps / names.SCENES, ("scene", "path", "status", "problem")).rows():
            if row["status"] == "failed" and row["path"] not in known:
                source = InputRecord(path=row["path"])
                failure = FailedScene(
                    scene=row["scene"], status="failed", problem=row["problem"], input=source
                )
                journal.add_attempt(source.path, source.part, failure)
    if content["format_version"] == 1:
        OutputFolder(maps, names.LISTS, True).adopt(format1.untouched_lists(maps))
        OutputFolder(folder, [names.RECORD], True).adopt(format1.untouched_files(folder, content["files"]))


def _maps(
    folder: Path, record: ScanRecord, with_pixels: bool
) -> tuple[MapLayers, dict[str, str], OldPicture | None]:
    with MemoryFile(_unreviewed(folder, names.CLASSES)) as memory, memory.open() as raster:
        grid, classes, tags = MapGrid.of_raster(raster), raster.read(1).astype(np.uint16), raster.tags()
    legend = {code: name for code, name in record.legend.items() if tags.get(f"CLASS_{code}") == name}
    visibility, picture = None, None
    if record.has_outlines:
        with MemoryFile((folder / names.VISIBILITY).read_bytes()) as memory, memory.open() as raster:
            visibility = raster.read(1).reshape(grid.shape)
    if (folder / format2.PICTURE).exists():
        picture = format2.read_picture(folder, with_pixels)
    else:
        with suppress(*_DAMAGE):
            picture = format1.read_picture(folder, grid)
    surface = np.zeros(grid.shape, np.uint8)
    if picture:
        cells = picture.grid.rescaled(0, 0, *picture.cell)
        surface[:] = warped(picture.surface, nearest_pixels(cells, picture.surface.shape, grid))
    if bbox := record.settings.bbox:
        inside = in_box(*grid.lattice.mesh(*(np.arange(side) + 0.5 for side in grid.shape)), bbox)
        surface[~inside & (surface == Surface.SEA)] = Surface.OUTSIDE_BOX
    surface[classes > 0] = Surface.SEA
    return MapLayers(grid, classes, surface, visibility), legend, picture


def _findings(folder: Path, record: ScanRecord, maps: MapLayers) -> Findings:
    regions = json.loads(_unreviewed(folder, names.FEATURES))["features"]
    counts, slicks = record.counts, list[Slick]()
    if counts and counts.slicks:
        # Promoted slicks are among the look-alikes too, and drawn ones are among the verdicts.
        found = (
            f
            for f in _slick_features(folder, record)
            if f["properties"].get("origin") not in ("drawn", "promoted")
        )
        slicks = [_with_centre_line(slick_of(feature), maps) for feature in found]
    set_aside = counts and (counts.lookalikes or counts.not_assessed)
    return Findings(
        (*slicks, *map(slick_of, _features(folder / names.LOOKALIKES, "slick_id") if set_aside else ())),
        tuple(map(tile_of, _features(folder / names.TILES, "tile_id"))),
        tuple(region_of(feature, record.settings.watch) for feature in regions),
        tuple(
            map(
                target_of,
                _features(folder / names.TARGETS, "contrast_db") if counts and counts.targets else (),
            )
        ),
    )


def _slick_features(folder: Path, record: ScanRecord) -> Iterator[Feature]:
    """From the scene's own file or, if that was deleted, from the top folder's."""
    path = folder / names.SLICKS if (folder / names.SLICKS).exists() else folder.parent / names.SLICKS
    found = [
        f for f in _features(path, "slick_id") if f["properties"]["slick_id"].startswith(f"{record.scene}_s")
    ]
    if not found and path.parent != folder:
        raise FileNotFoundError(0, "", str(folder / names.SLICKS))
    return iter(found)


def _features(path: Path, required: str) -> Iterator[Feature]:
    """Those that have that field. A user may have added others, which the importer reads."""
    for feature in json.loads(path.read_bytes())["features"]:
        fields: dict[str, Any] = feature.get("properties") or {}
        if fields.get(required) not in (None, ""):
            yield feature


def _unreviewed(folder: Path, name: str) -> bytes:
    return (
        format2.unreviewed(folder, name)
        if (folder / format2.PICTURE).exists()
        else (folder / name).read_bytes()
    )


def _with_centre_line(slick: Slick, maps: MapLayers) -> Slick:
    line, runs_off = shape_of_polygon(slick.outline).centre_line, runs_off_scene(slick.outline, maps)
    return replace(slick, measures=replace(slick.measures, centre_line=line, runs_off_scene=runs_off))
