"""Before any chip is cut: each scene's labels, its tile size, and how it is to be read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.match_scenes import GivenScene, match_scenes
from seaglint.labels.vectors import Annotation, LabelFile
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.readers.vectors.formats import SUFFIXES
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.record import Settings, read_record
from seaglint.scenes.land import check_land
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import open_band
from seaglint.training.columns import TILE_TOLERANCE

if TYPE_CHECKING:
    from seaglint.model.model import Model

SIZE_PX = 224
"""The input side of the default recipe, for when no model says otherwise."""
_FINE_LATTICE = SceneOptions(overlap=0.75)
"""Finds background tiles between shapes that lie close."""


@dataclass(frozen=True)
class SceneOverrides:
    """Options for reading a scene. One that is None, or `auto`, stays as in the scan under review."""

    read_options: ReadOptions
    land: Any = None
    land_buffer_km: float | None = None
    bbox: Sequence[float] | None = None

    def applied_to(self, base: SceneOptions) -> SceneOptions:
        read = {name: value for name, value in vars(self.read_options).items() if value not in (None, "auto")}
        given = {name: value for name, value in vars(self).items() if value is not None}
        return replace(base, **given | {"read_options": replace(base.read_options, **read)})


@dataclass(frozen=True)
class LabelledScene:
    path: Path
    name: str
    annotations: Sequence[Annotation]
    tile_km: float
    size_px: int
    options: SceneOptions


def labelled_scenes(
    inputs: Sequence[SceneInput],
    files: Sequence[LabelFile],
    tile_km: float,
    size_px: int | None,
    overrides: SceneOverrides,
) -> tuple[list[LabelledScene], list[str]]:
    """Each scene that has labels, and the problem of each that cannot be opened."""
    scans = {file.file: scan for file in files if (scan := _scan_of(file))}
    given, problems = [], []
    for one in inputs:
        if one.path.suffix.lower() in set(SUFFIXES) - {".gpkg"}:
            raise UsageError(f"{one.path} is not a scene. Put --labels before each file of labels.")
        # A band that cannot be chosen without help was named when the scene was scanned.
        tries = [
            overrides.applied_to(options)
            for options in (_FINE_LATTICE, *(scan[0] for scan in scans.values()))
        ]
        band, problem = None, ""
        for options in dict.fromkeys(tries):
            try:
                band = band or open_band(one.path, options)
            except UsageError:
                raise
            except SeaglintError as error:
                problem = f"{one.path}: {error}"
            except OSError as error:
                problem = f"{one.path}: cannot be read ({error.strerror}). Check the path."
        if band is None:
            log.warning("%s", problem)
            problems.append(problem)
        given.append(GivenScene((*one.names, one.path.name), band))
    labelled = []
    for one, scene, annotations in zip(inputs, given, match_scenes(files, given), strict=True):
        if scene.band is None:
            continue
        if not any(own.label for own in annotations):
            log.warning("%s: no label belongs to it, so it gives no chips.", one.path)
            continue
        sources = list(dict.fromkeys(own.file for own in annotations))
        base, scanned_px = next((scans[f] for f in sources[::-1] if f in scans), (_FINE_LATTICE, SIZE_PX))
        options = overrides.applied_to(base if len(sources) == 1 else replace(base, bbox=None))
        check_land(options.land)
        labelled.append(
            LabelledScene(one.path, one.names[0], annotations, tile_km, size_px or scanned_px, options)
        )
    return labelled, problems


def _scan_of(labels: LabelFile) -> tuple[SceneOptions, int] | None:
    """How a review's scan read its scene. A GIS may drop that from the file, but scan.json holds it too."""
    first = labels.annotations[0]
    beside = read_record(labels.file.parent)
    scan: Mapping[str, Any] | None = labels.scan or (
        beside.as_json() if beside and beside.scene == first.scene else None
    )
    if not first.tile_id or not scan:
        return None
    try:
        return Settings.model_validate(scan["settings"]).scene_options(), int(scan["model"]["size_px"])
    except (LookupError, TypeError, ValueError) as error:
        raise SeaglintError(f"{labels.file}: the record of its scan is damaged. Scan again.") from error


def chip_scale(
    model: "Model | PathLike | None", tile_km: float | None, files: Sequence[LabelFile]
) -> tuple[float, int | None]:
    """The chips' side on the ground and, if a model sets it, in pixels."""
    reviewed = {one.tile_km: one.file for file in files for one in file.annotations if one.tile_km}
    size_px = None
    if model is not None or (tile_km is None and not reviewed):
        from seaglint.model.store.folder import as_model

        loaded = as_model(model)
        tile_km, size_px = loaded.tile_km if tile_km is None else tile_km, loaded.size_px
        if model is None:
            log.info("Chips are %g km wide, as the starter's are; --tile-km changes that.", tile_km)
    tile_km = next(iter(reviewed), None) if tile_km is None else tile_km
    if tile_km is None:
        raise UsageError("This model does not say how wide its chips are on the ground. Add --tile-km.")
    if not 0.01 <= tile_km < 1000:
        raise UsageError(f"--tile-km {tile_km:g}: give kilometres, from 0.01 to below 1000.")
    for own_km, file in reviewed.items():
        if not math.isclose(own_km, tile_km, rel_tol=TILE_TOLERANCE):
            raise UsageError(
                f"{file} reviews {own_km:g} km tiles, whose labels may not hold for {tile_km:g} km chips. "
                f"Cut it on its own, with --tile-km {own_km:g}."
            )
    return float(tile_km), size_px
