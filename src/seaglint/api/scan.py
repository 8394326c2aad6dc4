"""`scan`: map what is on the sea in whole scenes."""

import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from seaglint.cluster.connection import without_network
from seaglint.errors import UsageError
from seaglint.model.options import PredictOptions
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike, refuse_unwritable
from seaglint.progress import log
from seaglint.scanning.index import check_out, write_index
from seaglint.scanning.inputs import SceneInput, scene_inputs
from seaglint.scanning.job import SceneResult as SceneResult
from seaglint.scanning.job import announced, scan_one
from seaglint.scanning.scanner import Scanner
from seaglint.scenes import coastline
from seaglint.scenes.land import check_land
from seaglint.scenes.options import OSM, SceneOptions

if TYPE_CHECKING:
    from seaglint.model.model import Model


@flatten_groups()
def scan(
    model: "Model | PathLike | None",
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
    # Imported only now, so that the land mask loads meanwhile.
    from seaglint.model.store.folder import as_model

    model = as_model(model)
    if watched := model.watch(predict_options if cluster is None else without_network(predict_options)):
        log.info("%s", watched.promise())
    scanner = Scanner(model, _tile_km(model, tile_km), options, predict_options)
    if cluster is None:
        outcomes = _scan_here(scanner, inputs, folder, overwrite)
    else:
        from seaglint.cluster.scan import scan_on

        outcomes = scan_on(cluster, scanner, inputs, folder, overwrite)
    finished: dict[int, SceneResult] = {}
    try:
        with closing(outcomes):
            for place, result in outcomes:
                finished[place] = announced(result)
    finally:
        results = [finished[place] for place in sorted(finished)]
        if folder and results:
            write_index(folder, [result.summary for result in results])
    return results


def _scan_here(
    scanner: Scanner, inputs: Sequence[SceneInput], out: Path | None, overwrite: bool
) -> Generator[tuple[int, SceneResult], None, None]:
    for place, scene in enumerate(inputs):
        log.info("Scene %d of %d: %s", place + 1, len(inputs), scene.path)
        yield place, scan_one(scanner, scene, out, overwrite)


def _tile_km(model: "Model", asked: float | None) -> float:
    tile_km = model.tile_km if asked is None else asked
    if tile_km is None:
        raise UsageError("This model does not say how wide its chips are on the ground. Add --tile-km.")
    if not 0.01 <= tile_km <= 1000:
        raise UsageError(f"--tile-km {tile_km:g}: give kilometres, from 0.01 to 1000.")
    if model.tile_km and not math.isclose(tile_km, model.tile_km, rel_tol=0.25):
        log.warning(
            "The model learned from %g km chips, and may not fit %g km tiles.", model.tile_km, tile_km
        )
    return float(tile_km)
