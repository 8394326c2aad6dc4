"""`scan`: map what is on the sea in whole scenes."""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.archive.archive import Archive
from seaglint.catalogues.catalogue import CatalogueOptions
from seaglint.filesystem import PathLike
from seaglint.model.options import PredictOptions
from seaglint.options import flatten_groups
from seaglint.readers.find_scenes import Scenes
from seaglint.readers.time_range import TimeRange, When
from seaglint.scanning.batch import Batch
from seaglint.scanning.options import ScanOptions
from seaglint.scanning.run_locally import scan_here
from seaglint.scanning.scanner import Scanner
from seaglint.scanning.scene_folders import check_out
from seaglint.scanning.scene_result import SceneResults
from seaglint.scanning.selection import Selection, stored_scans
from seaglint.scenes import coastline
from seaglint.scenes.box import Box
from seaglint.scenes.options import OSM, SceneOptions
from seaglint.tabular import Rows

if TYPE_CHECKING:
    from seaglint.model.model import Model


@flatten_groups()
def scan(
    model: "Model | PathLike | None" = None,
    scenes: Scenes | None = None,
    out: PathLike | None = None,
    *,
    start: When | None = None,
    end: When | None = None,
    source: CatalogueOptions,
    tile_km: float | None = None,
    time: str | datetime | None = None,
    wind: PathLike | None = None,
    platforms: Any = None,
    options: SceneOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
    cluster: str | None = None,
) -> SceneResults:
    """Scan Sentinel-1 products or georeferenced rasters with `model` (None: the starter). One result each.

    With `out`, writes a folder for each scene there, and skips those that the same job has finished. A scene
    that cannot be scanned does not raise: its `status` is `failed`, and its `problem` says why. `time` is for
    scenes that state none, `wind` a netCDF file of `u10` and `v10`, and `platforms` a vector file or a
    GeoDataFrame. With `cluster`, the address of a Ray cluster, its workers share the scenes.
    """
    folder = None if out is None else Path(out)
    asked = ScanOptions.checked(options, predict_options, tile_km, time is not None, wind, platforms)
    selection = Selection(scenes, TimeRange.of(start, end), options, source, time)
    if folder:
        check_out(folder, overwrite, (options.land, wind, platforms))
    if options.land == OSM and cluster is None:
        coastline.start()
    archive = Archive(folder) if folder else None
    found = selection.scenes(archive.scans.values() if archive and not overwrite else ())
    if model is None or isinstance(model, str | os.PathLike):
        # Imported only now, so that the land mask loads meanwhile.
        from seaglint.model.store.folder import load

        model = load(model)
    asked.warn_of_scale(model)
    batch = Batch(Scanner(model, asked), archive, overwrite)
    if cluster is None:
        return batch.collect(scan_here(batch, found))
    from seaglint.cluster.scan import scan_on

    return batch.collect(scan_on(cluster, batch, found))


@flatten_groups()
def list_passes(
    scenes: Scenes | None = None,
    out: PathLike | None = None,
    *,
    area: Any = None,
    bbox: Box | None = None,
    start: When | None = None,
    end: When | None = None,
    source: CatalogueOptions,
) -> Rows:
    """What `scan` would read, as `--dry-run` lists it. No pixel is read, and nothing is written."""
    selection = Selection(scenes, TimeRange.of(start, end), SceneOptions(area=area, bbox=bbox), source)
    return selection.described(stored_scans(None if out is None else Path(out)))
