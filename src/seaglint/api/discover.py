"""`discover`: cluster what the model calls unknown, and write a page and a table to name the clusters in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from seaglint.chips.chip import ReadOptions
from seaglint.chips.prepare import picture
from seaglint.errors import UsageError
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.readers.chip import read_chip
from seaglint.readers.inputs import sources
from seaglint.readers.table import write_table
from seaglint.reports.clusters import PICTURE_PX, clusters_page
from seaglint.results import Cell
from seaglint.studies.discover.inputs import from_files, from_scan, split_inputs
from seaglint.studies.discover.study import FACTS, Clustered, Discovery, cluster_chips
from seaglint.writer import OutputFolder

TABLE, CHIPS = "clusters.csv", "chips"


@flatten_groups("watch", "miss_rate", "training_chips")
def discover(
    model: Model | PathLike | None,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    read_options: ReadOptions,
    predict_options: PredictOptions,
    seed: int = 0,
    overwrite: bool = False,
) -> Discovery:
    """Cluster the chips, or the tiles of finished scans, that `model` (None: the starter) calls unknown.

    With `out`, writes clusters.csv and report.html there. A scan needs `out`, to save its tiles as chips.
    """
    scans, others = split_inputs(inputs)
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")
    if out is None and scans:
        raise UsageError("A scan's unknown tiles are saved as chips. Give out, the folder for them.")
    if out is not None and (Path(out) / "scan.json").exists():
        raise UsageError(f"{out} holds a scan, whose report would be replaced. Choose another --out.")
    listed, model = list(sources(others)), as_model(model)
    read = [*others, *(source.data for source in listed)]
    output = None if out is None else OutputFolder(out, ("report.html", TABLE), overwrite, read)

    def study(scratch: Path) -> Discovery:
        harvests = [from_files(model, listed, read_options, predict_options)] if listed else []
        harvests += [
            from_scan(model, scan, predict_options.false_unknown_rate, scratch / CHIPS) for scan in scans
        ]
        problems = tuple(problem for harvest in harvests for problem in harvest.problems)
        for problem in problems:
            log.warning("%s", problem)
        unknown = {chip.path: chip for harvest in harvests for chip in harvest.unknown}
        clustered = cluster_chips(model, list(unknown.values()), predict_options.device, seed)
        return Discovery(clustered, sum(harvest.answered for harvest in harvests), problems)

    if output is None:
        return study(Path())
    folder = output.folder.resolve()
    with output.writing(keep_others=True, copy_names={TABLE: "named"}) as scratch:
        unsaved = study(scratch := scratch.resolve())
        discovery = replace(unsaved, unknown=tuple(_moved(one, scratch, folder) for one in unsaved.unknown))
        _write(scratch, folder, model, discovery, unsaved.unknown)
    return discovery


def _moved(one: Clustered, scratch: Path, folder: Path) -> Clustered:
    path = one.chip.path
    if not path.is_relative_to(scratch):
        return one
    return replace(one, chip=replace(one.chip, path=folder / path.relative_to(scratch)))


def _write(scratch: Path, folder: Path, model: Model, found: Discovery, files: Sequence[Clustered]) -> None:
    # These chips were picked for being unlike the rest, so they must never set a threshold.
    rows: list[dict[str, Cell]] = [
        {
            "cluster": one.cluster,
            "group": one.group,
            "correction": "yes",
            **one.chip.facts,
        }
        for one in found.unknown
    ]
    after = ["group", "correction", *(name for name in FACTS if any(name in row for row in rows))]
    columns = ["path", "cluster", "label", *after]
    paths = [one.chip.path for one in found.unknown]
    near = [p.relative_to(folder).as_posix() if p.is_relative_to(folder) else str(p) for p in paths]
    with (scratch / TABLE).open("w", encoding="utf-8", newline="") as file:
        write_table(file, columns, (row | {"path": path} for row, path in zip(rows, near, strict=True)))
    page = clusters_page(
        [(path, one.cluster) for path, one in zip(near, found.unknown, strict=True)],
        lambda place: picture(read_chip(files[place].chip.path, files[place].chip.read_options), PICTURE_PX),
        model=model.name,
        classes=model.classes,
        answered=found.answered,
        problems=found.problems,
    )
    (scratch / "report.html").write_text(page, "utf-8", "backslashreplace")
