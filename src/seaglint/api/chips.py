"""`chips`: cut training chips from scenes, where the user drew labels or corrected a scan."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from seaglint.catalogues.catalogue import CatalogueOptions
from seaglint.cutting.chips import TABLE, CutChips, write_chips
from seaglint.cutting.plan import SceneOverrides, chip_scale, labelled_scenes
from seaglint.cutting.reviews import read_labels, scanned_scenes
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.labels.sample_tiles import SampleOptions
from seaglint.options import flatten_groups
from seaglint.output_folder import OutputFolder
from seaglint.readers.find_scenes import Scenes, find_scenes
from seaglint.readers.vectors.layers import VectorSource, is_path

if TYPE_CHECKING:
    from seaglint.model.model import Model


@flatten_groups()
def cut_chips(
    scenes: Scenes | None,
    labels: VectorSource | Iterable[VectorSource],
    out: PathLike,
    *,
    label_field: str | None = None,
    model: "Model | PathLike | None" = None,
    tile_km: float | None = None,
    time: str | datetime | None = None,
    sample_options: SampleOptions,
    overrides: SceneOverrides,
    source: CatalogueOptions,
    overwrite: bool = False,
) -> CutChips:
    """Cut training chips from scenes, where you drew labels or gave verdicts.

    Args:
        scenes: Scenes or folders of them. If the labels are scans, None reads each scene from where it was
            scanned.
        labels: Vector files, GeoDataFrames or folders of reviewed scans: one, or a list.
        out: The folder for the chips and labels.csv.
        label_field: The field that holds the class. By default a usual name is looked for, such as `label`.
        model: A model, or its folder, at whose scale the chips are cut.
        tile_km: The side of a chip on the ground. The default is the reviewed scan's, or else the starter's.
        time: When the scenes were taken, in UTC, for scenes that do not say.
        overwrite: Whether to replace earlier output.

    Returns:
        A table of the chips. Its `table` is the path of labels.csv, and `counts` has the number of each
        class. `left_out` and `problems` say what gave no chip.

    Example:
        seaglint.cut_chips("pass1.zip", "drawn.gpkg", "chips/", background="plain_sea").counts
    """
    sources = [labels] if is_path(labels) or hasattr(labels, "iloc") else list(labels)
    if not sources:
        raise UsageError("Give --labels a file of shapes, or a scan's folder.")
    refs = [] if scenes is None else find_scenes(scenes, overrides.read_options, time).scenes
    output = OutputFolder(out, [TABLE], overwrite, [*sources, *(ref.path for ref in refs)])
    files = [file for source in sources for file in read_labels(source, label_field)]
    refs, missing = (refs, []) if refs else scanned_scenes(files, source)
    tile_km, size_px = chip_scale(model, tile_km, files)
    files = [file.in_parts(tile_km) for file in files]
    labelled, problems = labelled_scenes(refs, files, tile_km, size_px, overrides)
    with output.writing(keep_others=True) as scratch:
        chips = write_chips(labelled, files, scratch, sample_options)
    return replace(chips, table=output.folder / TABLE, problems=[*missing, *problems, *chips.problems])
