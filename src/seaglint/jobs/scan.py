"""`scan`: map what is on the sea in whole scenes."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.chips.chip import Reading, Units
from seaglint.errors import SeaglintError, UsageError
from seaglint.files import PathLike, refuse_unwritable
from seaglint.jobs import scan_folder
from seaglint.jobs.scan_index import check_out, write_index
from seaglint.jobs.scan_inputs import SceneInput, scene_inputs
from seaglint.jobs.scan_scene import Scanned, Scanner
from seaglint.model.answering import MISS_RATE, Answering
from seaglint.progress import log
from seaglint.scenes import coastline
from seaglint.scenes.geojson import Feature
from seaglint.scenes.land import check_land
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions, land_named

if TYPE_CHECKING:
    from seaglint.model.model import Model


@dataclass(frozen=True)
class SceneResult:
    """One scene's outcome. With a folder, the features are read from it when asked for."""

    summary: Mapping[str, Any] = field(repr=False)
    """The content of scan.json."""
    folder: Path | None = None
    skipped: bool = False
    """Whether an earlier call had already finished it."""
    held: Mapping[str, list[Feature]] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return str(self.summary["scene"])

    @property
    def status(self) -> str:
        """`done`, `no sea` or `failed`."""
        return str(self.summary["status"])

    @property
    def problem(self) -> str:
        return str(self.summary["problem"])

    @property
    def tiles(self) -> list[Feature]:
        """Every tile, as a GeoJSON feature."""
        return self._features(scan_folder.TILES)

    @property
    def features(self) -> list[Feature]:
        """The findings: neighbouring tiles of a class, merged."""
        return self._features(scan_folder.FEATURES)

    def __repr__(self) -> str:
        return f"<SceneResult {self.name}: {self.problem or self.status}>"

    def _features(self, name: str) -> list[Feature]:
        return (scan_folder.read_features(self.folder / name) if self.folder else self.held.get(name)) or []


def scan(
    model: "Model | PathLike | None",
    scenes: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    tile_km: float | None = None,
    overlap: float = 0.5,
    bbox: Sequence[float] | None = None,
    land: PathLike | None = OSM,
    land_buffer_km: float = 1.0,
    false_unknown_rate: float | None = None,
    views: int | None = None,
    all_views: bool = False,
    units: Units = "auto",
    nodata: float | None = None,
    band: int | str | None = None,
    device: str = "auto",
    watch: str | None = None,
    miss_rate: float = MISS_RATE,
    overwrite: bool = False,
) -> list[SceneResult]:
    """Scan Sentinel-1 products or georeferenced rasters with `model` (None: the starter). One result each.

    With `out`, writes a folder for each scene there, and skips those that the same job has finished. A scene
    that cannot be scanned does not raise: its `status` is `failed`, and its `problem` says why. With
    `watch`, tiles and findings get an `alert` for that class.
    """
    land = land_named(os.fspath(land or NO_LAND))
    box: Any = None if bbox is None else tuple(map(float, bbox))
    options = SceneOptions(Reading(units, nodata, band), land, land_buffer_km, box, overlap)
    answering = Answering(false_unknown_rate, views, device, watch, miss_rate, all_views)
    folder = None if out is None else Path(out)
    inputs = scene_inputs(scenes)
    check_land(land)
    if folder:
        refuse_unwritable(folder)
        check_out(folder, overwrite)
    if land == OSM:
        coastline.start()
    # Imported only now, so that the land mask loads meanwhile.
    from seaglint.model.store import as_model

    model = as_model(model)
    if watched := model.watch(answering):
        log.info("%s", watched.promise())
    scanner = Scanner(model, _tile_km(model, tile_km), options, answering)
    results: list[SceneResult] = []
    try:
        for number, scene in enumerate(inputs, 1):
            log.info("Scene %d of %d: %s", number, len(inputs), scene.path)
            results.append(scan_one(scanner, scene, folder, overwrite))
    finally:
        if folder and results:
            write_index(folder, [result.summary for result in results])
    return results


def scan_one(scanner: Scanner, scene: SceneInput, out: Path | None, overwrite: bool) -> SceneResult:
    name = scene.names[0]
    try:
        if not scene.path.exists():
            raise SeaglintError(f"{scene.path}: no such file or folder. Check the path.")
        heading = scanner.heading(scene.path)
        folder = scan_folder.choose_folder(out, scene.names, heading["input"]) if out else None
        name = folder.name if folder else name
        if folder and not overwrite and (summary := scan_folder.finished(folder, heading)):
            log.info("%s is already finished.", folder)
            return _announced(SceneResult(summary, folder, skipped=True))
        return _announced(_stored(scanner.scan(scene.path, name, heading), folder))
    except UsageError:
        raise
    except SeaglintError as error:
        problem = str(error)
    except OSError as error:
        problem = (
            f"{error.filename or scene.path}: {error.strerror}. Check the permissions and the free space."
        )
    except MemoryError:
        problem = f"{scene.path}: out of memory. Scan it in parts, with --bbox."
    except Exception as error:
        # GDAL, PROJ and GEOS each have errors of their own, and one odd file must not end a batch.
        log.debug("%s", scene.path, exc_info=True)
        problem = f"{scene.path}: could not be scanned ({error!r}). Check that it opens in a GIS."
    source = {"path": str(scene.path.resolve())}
    return _announced(SceneResult({"scene": name, "status": "failed", "problem": problem, "input": source}))


def _stored(scanned: Scanned, folder: Path | None) -> SceneResult:
    if folder is None:
        held = {scan_folder.TILES: scanned.tiles, scan_folder.FEATURES: scanned.features}
        return SceneResult(scanned.summary, held=held)
    scan_folder.replace_scan(folder, scanned.write)
    return SceneResult(scanned.summary, folder)


def _announced(result: SceneResult) -> SceneResult:
    if result.problem:
        log.warning("%s", result.problem)
    elif result.summary["input"]["kind"] == "raster" and result.summary["settings"]["units"] == "auto":
        log.info("%s: values were taken as %s; --units overrides that.", result.name, result.summary["units"])
    for warning in result.summary.get("warnings", []):
        log.warning("%s: %s", result.name, warning)
    return result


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
