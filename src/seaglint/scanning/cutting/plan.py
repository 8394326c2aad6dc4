"""Before any chip is cut: each scene's labels, its tile size, and how it is to be read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.chips.chip import ReadOptions, Units
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.match_scenes import Candidate, assign
from seaglint.labels.vectors import Labels, Mark
from seaglint.outputs import PathLike
from seaglint.progress import log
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
class Asked:
    """The call's settings. A None, or `auto`, was not given."""

    model: "Model | PathLike | None"
    tile_km: float | None
    bbox: Sequence[float] | None
    land: Any
    land_buffer_km: float | None
    units: Units
    nodata: float | None
    band: int | str | None

    def over(self, base: SceneOptions) -> SceneOptions:
        read_options = ReadOptions(
            base.read_options.units if self.units == "auto" else self.units,
            base.read_options.nodata if self.nodata is None else self.nodata,
            base.read_options.band if self.band is None else self.band,
        )
        land = base.land if self.land is None else self.land
        buffer_km = base.land_buffer_km if self.land_buffer_km is None else self.land_buffer_km
        box: Any = base.bbox if self.bbox is None else tuple(map(float, self.bbox))
        return SceneOptions(read_options, land, buffer_km, box, base.overlap)


@dataclass(frozen=True)
class Plan:
    path: Path
    name: str
    marks: Sequence[Mark]
    tile_km: float
    size_px: int
    options: SceneOptions


def plan_scenes(
    inputs: Sequence[SceneInput], files: Sequence[Labels], asked: Asked
) -> tuple[list[Plan], list[str]]:
    """A plan for each scene that has labels, and the problem of each that cannot be opened."""
    scans = {file.file: scan for file in files if (scan := _scan_of(file))}
    tile_km, size_px = _scale(asked, [mark for file in files for mark in file.marks])
    candidates, problems = [], []
    for one in inputs:
        # A band that cannot be chosen without help was named when the scene was scanned.
        tries = [asked.over(options) for options in (_FINE_LATTICE, *(scan[0] for scan in scans.values()))]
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
        candidates.append(Candidate((*one.names, one.path.name), band))
    plans = []
    for one, candidate, marks in zip(inputs, candidates, assign(files, candidates), strict=True):
        if candidate.band is None:
            continue
        if not any(mark.label for mark in marks):
            log.warning("%s: no label belongs to it, so it gives no chips.", one.path)
            continue
        sources = list(dict.fromkeys(mark.file for mark in marks))
        base, scanned_px = next((scans[f] for f in sources[::-1] if f in scans), (_FINE_LATTICE, SIZE_PX))
        options = asked.over(base if len(sources) == 1 else replace(base, bbox=None))
        check_land(options.land)
        plans.append(Plan(one.path, one.names[0], marks, tile_km, size_px or scanned_px, options))
    return plans, problems


def _scan_of(labels: Labels) -> tuple[SceneOptions, int] | None:
    """How a review's scan read its scene. A GIS may drop that from the file, but scan.json holds it too."""
    first = labels.marks[0]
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


def _scale(asked: Asked, marks: Sequence[Mark]) -> tuple[float, int | None]:
    reviewed = {mark.tile_km: mark.file for mark in marks if mark.tile_km}
    tile_km, size_px = asked.tile_km, None
    if asked.model is not None or (tile_km is None and not reviewed):
        from seaglint.model.store.folder import as_model

        model = as_model(asked.model)
        tile_km, size_px = model.tile_km if tile_km is None else tile_km, model.size_px
        if asked.model is None:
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
