"""`chips`: cut training chips from scenes, where the user drew labels or corrected a scan."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seaglint.chips.chip import Units
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.sample_tiles import choose_cuts
from seaglint.labels.vectors import Mark, read_marks
from seaglint.outputs import PathLike, atomic_files, refuse_overwrite, refuse_unwritable
from seaglint.progress import log
from seaglint.readers.table import write_table
from seaglint.readers.vectors.formats import SUFFIXES
from seaglint.results import Cell
from seaglint.scanning.cutting.plan import Asked, Plan, plan_scenes
from seaglint.scanning.cutting.tiles import save_chips
from seaglint.scanning.inputs import scene_inputs
from seaglint.scenes.read import read_scene

if TYPE_CHECKING:
    from seaglint.model.model import Model

TABLE, FOLDER = "labels.csv", "chips"
COLUMNS = ("path", "label", "group", "scene", "lon", "lat", "time", "tile_km", "correction", "background")


@dataclass(frozen=True)
class CutChips:
    table: Path
    """labels.csv, ready for `train`."""
    counts: Mapping[str, int]
    """The chips of each label."""
    left_out: Mapping[str, int]
    """For each reason, the labels that gave no chip."""
    problems: Sequence[str]
    """Why a scene could not be read, for each that could not."""


def cut_chips(
    scenes: PathLike | Iterable[PathLike],
    labels: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    label_field: str | None = None,
    model: "Model | PathLike | None" = None,
    tile_km: float | None = None,
    background: str | None = None,
    background_chips: int = 50,
    bbox: Sequence[float] | None = None,
    land: PathLike | None = None,
    land_buffer_km: float | None = None,
    units: Units = "auto",
    nodata: float | None = None,
    band: int | str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> CutChips:
    """Write chips and labels.csv to `out`, from files of labelled shapes or a scan's reviewed tiles.geojson.

    `background` names the undrawn sea, which otherwise gives no chips. Whatever is not given about reading
    a scene is as in the scan under review, or else as `scan` would have it.
    """
    folder, inputs, background = Path(out), scene_inputs(scenes), (background or "").strip() or None
    paths = [Path(one) for one in ([labels] if isinstance(labels, str | os.PathLike) else labels)]
    if not paths or min(seed, background_chips) < 0:
        raise UsageError("Give a --labels file, and no --seed or --background-chips below 0.")
    if stray := next(
        (one.path for one in inputs if one.path.suffix.lower() in set(SUFFIXES) - {".gpkg"}), None
    ):
        raise UsageError(f"{stray} is not a scene. Put --labels before each file of labels.")
    refuse_unwritable(folder)
    refuse_overwrite(folder, overwrite)
    files = [read_marks(path, label_field) for path in paths]
    asked = Asked(model, tile_km, bbox, land, land_buffer_km, units, nodata, band)
    plans, problems = plan_scenes(inputs, files, asked)

    marks = [mark for file in files for mark in file.marks if mark.label]
    outcomes, rows = dict.fromkeys(marks, "of no scene that was read"), list[dict[str, Cell]]()
    with atomic_files(folder, last=TABLE) as scratch:
        for number, plan in enumerate(plans, 1):
            log.info("Scene %d of %d: %s", number, len(plans), plan.path)
            try:
                cut, left_out = _cut(plan, scratch, background, background_chips, seed)
            except UsageError:
                raise
            except SeaglintError as error:
                log.warning("%s", error)
                problems.append(str(error))
                continue
            rows += cut
            # A label may lie on two slices of a pass, and needs chips from only one.
            outcomes |= {mark: left_out.get(mark, "") for mark in plan.marks if outcomes.get(mark)}
        reasons = _report(outcomes)
        if all(outcomes.values()):
            why = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
            raise SeaglintError(f"No label gave a chip: {why}. Check their scene, time and CRS.")
        with (scratch / TABLE).open("w", encoding="utf-8", newline="") as table:
            write_table(table, COLUMNS, rows)
    counts = Counter(str(row["label"]) for row in rows)
    return CutChips(folder / TABLE, dict(sorted(counts.items())), reasons, problems)


def _cut(
    plan: Plan, folder: Path, background: str | None, most: int, seed: int
) -> tuple[list[dict[str, Cell]], dict[Mark, str]]:
    scene = read_scene(plan.path, plan.tile_km, plan.size_px, plan.options)
    if scene.band.details["kind"] == "raster" and plan.options.read_options.units == "auto":
        log.info("%s: values were taken as %s; --units overrides that.", plan.name, scene.band.units)
    for warning in scene.band.warnings:
        log.warning("%s: %s", plan.name, warning)
    # Seeded by the scene itself, so that neither its name nor its company changes its chips.
    rng = np.random.default_rng([seed, zlib.crc32(repr((scene.band.shape, scene.band.acquired)).encode())])
    cuts, left_out = choose_cuts(scene, plan.marks, background, most, rng)
    if background and most and all(cut.label != background for cut in cuts):
        log.warning("%s: no tile of sea is clear of the shapes, so it gives no background.", plan.name)
    saved = save_chips(scene, plan.name, [c.tile for c in cuts], folder / FOLDER, [c.feature for c in cuts])
    rows: list[dict[str, Cell]] = [
        {
            **asdict(chip),
            "path": f"{FOLDER}/{chip.path.name}",
            "label": cut.label,
            "correction": "yes" if cut.correction else "no",
            "background": "yes" if cut.label == background else "no",
        }
        for cut, chip in zip(cuts, saved, strict=True)
    ]
    return rows, left_out


def _report(outcomes: Mapping[Mark, str]) -> dict[str, int]:
    reasons = Counter(filter(None, outcomes.values()))
    for reason, count in reasons.items():
        first = next(mark for mark, outcome in outcomes.items() if outcome == reason)
        log.warning("Labels %s, which gave no chip: %d. The first is %s.", reason, count, first.where)
    return dict(reasons)
