"""`discover`: cluster what the model calls unknown, and write a page and a table to name the clusters in."""

from pathlib import Path

from seaglint.archive.folder import is_scan
from seaglint.chips.chip import ReadOptions
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.output_folder import OutputFolder
from seaglint.readers.inputs import sources
from seaglint.studies.discover.inputs import from_files, from_scans, gather, split_inputs
from seaglint.studies.discover.output import CHIPS, TABLE, write_clusters
from seaglint.studies.discover.study import Discovery


@flatten_groups("watch", "miss_rate", "training_chips")
def discover(
    model: Model | PathLike | None,
    inputs: LabelledData,
    out: PathLike | None = None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    seed: int = 0,
    overwrite: bool = False,
) -> Discovery:
    """Cluster the chips, or the tiles of scans, that a model calls unknown.

    Args:
        model: A model, the path of its folder, or None for the starter.
        inputs: Chips, folders or tables of them, or folders of scans.
        out: A folder for clusters.csv and report.html. Scans need one, since their tiles are saved as chips.
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.

    Returns:
        A Discovery, which is a table of the unknown chips. Its `clusters` gives each cluster's files.

    Example:
        seaglint.discover(None, "maps/", "found/", false_unknown_rate=0.1).clusters
    """
    scans, others = split_inputs(inputs)
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")
    if out is None and scans:
        raise UsageError("A scan's unknown tiles are saved as chips. Give out, the folder for them.")
    if out is not None and is_scan(Path(out)):
        raise UsageError(f"{out} holds a scan, whose report would be replaced. Choose another --out.")
    listed, model = list(sources(others)), as_model(model)
    read = [*others, *(source.data for source in listed)]
    output = None if out is None else OutputFolder(out, ("report.html", TABLE), overwrite, read)

    sets = [from_files(model, listed, read_options, predict_options)] if listed else []
    if output is None:
        return gather(model, sets, predict_options.device, seed)
    with output.writing(keep_others=True, copy_names={TABLE: "named"}) as scratch:
        scratch, rate = scratch.resolve(), predict_options.false_unknown_rate
        sets += from_scans(model, scans, rate, scratch / CHIPS) if scans else []
        found = gather(model, sets, predict_options.device, seed)
        return write_clusters(found, model, scratch, output.folder.resolve())
