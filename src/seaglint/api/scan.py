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
    """Outline the slicks in whole scenes, and map what else is on the sea.

    Args:
        model: A model, the path of its folder, or None for the starter.
        scenes: Sentinel-1 products, georeferenced rasters, xarray objects or folders. With None, a catalogue
            is searched for `area` from `start` on.
        out: The folder of maps, which gets one folder for each scene. Scenes that are finished there are
            skipped.
        start: The first scene to scan. A date, a time in UTC, or an age such as "3d".
        end: The last scene to scan, in the same forms.
        tile_km: The side of a tile on the ground. The default is the model's.
        time: When the scenes were taken, in UTC, for scenes that do not say.
        wind: A netCDF file of the wind at 10 m, such as ERA5's.
        platforms: A vector file, a table or a GeoDataFrame of platforms.
        overwrite: Whether to scan finished scenes again. Their verdicts are kept.
        cluster: The address of a Ray cluster that shares the work, or "auto".

    Returns:
        A list with one result for each scene, which has `slicks`, `features`, `tiles` and `targets`. A scene
        that cannot be scanned raises nothing: its `status` is "failed", and its `problem` says why.

    Example:
        seaglint.scan(None, "downloads/", "maps/").slicks.to_geopandas()
        seaglint.scan(out="maps/", area=(2.5, 51, 4, 52.5), start="2024-06-01", end="2024-06-07")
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
    """List what `scan` would read, as `--dry-run` does. No pixel is read, and nothing is written.

    Args:
        scenes: Sentinel-1 products, georeferenced rasters, xarray objects or folders. With None, a catalogue
            is searched for `area` from `start` on.
        out: A folder of maps, to tell which passes are already scanned.
        area: The sea to use: a file of polygons, a GeoDataFrame, a Shapely shape, or a box as (west, south,
            east, north) in degrees.
        bbox: A box in degrees, in place of `area`.
        start: The first pass to list. A date, a time in UTC, or an age such as "3d".
        end: The last pass to list, in the same forms.

    Returns:
        A table with one row for each scene. Its `read_mb` is the megabytes that a scan would read.

    Example:
        seaglint.list_passes(area="zone.geojson", start="7d").to_pandas()
    """
    selection = Selection(scenes, TimeRange.of(start, end), SceneOptions(area=area, bbox=bbox), source)
    return selection.described(stored_scans(None if out is None else Path(out)))
