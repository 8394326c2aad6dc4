"""`chips`: cut training chips from scenes, where the user drew labels or corrected a scan."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seaglint.errors import UsageError
from seaglint.labels.sample_tiles import SampleOptions
from seaglint.labels.vectors import read_annotations
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.scanning.cutting.chips import TABLE, CutChips, write_chips
from seaglint.scanning.cutting.plan import SceneOverrides, chip_scale, labelled_scenes
from seaglint.scanning.inputs import scene_inputs
from seaglint.writer import OutputFolder

if TYPE_CHECKING:
    from seaglint.model.model import Model


@flatten_groups()
def cut_chips(
    scenes: PathLike | Iterable[PathLike],
    labels: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    label_field: str | None = None,
    model: "Model | PathLike | None" = None,
    tile_km: float | None = None,
    sample_options: SampleOptions,
    overrides: SceneOverrides,
    overwrite: bool = False,
) -> CutChips:
    """Write chips and labels.csv to `out`, from files of labelled shapes or a scan's reviewed tiles.geojson.

    `background` names the undrawn sea, which otherwise gives no chips. Whatever is not given about reading
    a scene is as in the scan under review, or else as `scan` would have it.
    """
    inputs = scene_inputs(scenes)
    paths = [Path(one) for one in ([labels] if isinstance(labels, str | os.PathLike) else labels)]
    if not paths:
        raise UsageError("Give a --labels file.")
    output = OutputFolder(out, [TABLE], overwrite, [*paths, *(one.path for one in inputs)])
    files = [read_annotations(path, label_field) for path in paths]
    labelled, problems = labelled_scenes(inputs, files, *chip_scale(model, tile_km, files), overrides)
    with output.writing(keep_others=True) as scratch:
        chips = write_chips(labelled, files, scratch, sample_options)
    return replace(chips, table=output.folder / TABLE, problems=[*problems, *chips.problems])
