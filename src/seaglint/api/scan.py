"""`scan`: map what is on the sea in whole scenes."""

import os
from collections.abc import Iterable
from pathlib import Path

from seaglint.cluster.connection import without_network
from seaglint.model.options import PredictOptions
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike, refuse_unwritable
from seaglint.progress import log
from seaglint.scanning.batch import collect, scan_here
from seaglint.scanning.index import check_out
from seaglint.scanning.inputs import scene_inputs
from seaglint.scanning.job import SceneResult
from seaglint.scanning.predictor import Predictor
from seaglint.scanning.scanner import Scanner
from seaglint.scenes import coastline
from seaglint.scenes.land import check_land
from seaglint.scenes.options import OSM, SceneOptions


@flatten_groups()
def scan(
    model: Predictor | PathLike | None,
    scenes: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    tile_km: float | None = None,
    options: SceneOptions,
    predict_options: PredictOptions,
    overwrite: bool = False,
    cluster: str | None = None,
) -> list[SceneResult]:
    """Scan Sentinel-1 products or georeferenced rasters with `model` (None: the starter). One result each.

    With `out`, writes a folder for each scene there, and skips those that the same job has finished. A scene
    that cannot be scanned does not raise: its `status` is `failed`, and its `problem` says why. With
    `watch`, tiles and findings get an `alert` for that class. With `cluster`, the address of a Ray
    cluster, its workers share the scenes.
    """
    folder = None if out is None else Path(out)
    inputs = scene_inputs(scenes)
    check_land(options.land)
    if folder:
        refuse_unwritable(folder)
        check_out(folder, overwrite)
    if options.land == OSM and cluster is None:
        coastline.start()
    if model is None or isinstance(model, str | os.PathLike):
        # Imported only now, so that the land mask loads meanwhile.
        from seaglint.model.store.folder import load

        model = load(model)
    if watched := model.watch(predict_options if cluster is None else without_network(predict_options)):
        log.info("%s", watched.promise())
    scanner = Scanner.of(model, tile_km, options, predict_options)
    if cluster is None:
        return collect(scan_here(scanner, inputs, folder, overwrite), folder)
    from seaglint.cluster.scan import scan_on

    return collect(scan_on(cluster, scanner, inputs, folder, overwrite), folder)
