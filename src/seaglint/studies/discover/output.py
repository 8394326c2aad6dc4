"""The folder of `discover`: a table to name the clusters in, and their page."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.prepare import picture
from seaglint.model.model import Model
from seaglint.readers.chip import read_chip
from seaglint.reports.clusters import PICTURE_PX, clusters_page
from seaglint.studies.discover.study import FACTS, Discovery
from seaglint.studies.files import write_files
from seaglint.tables.write import save_table

TABLE, CHIPS = "clusters.csv", "chips"


def write_clusters(found: Discovery, model: Model, scratch: Path, folder: Path) -> Discovery:
    """Write in `scratch`, and give the result with the paths that its chips will have in `folder`."""
    chips = [one.chip for one in found.unknown]
    paths = [
        folder / c.path.relative_to(scratch) if c.path.is_relative_to(scratch) else c.path for c in chips
    ]
    names = [
        path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path) for path in paths
    ]
    rows = [{**row, "path": name} for row, name in zip(found.records(), names, strict=True)]
    facts = [name for name in FACTS if any(name in row for row in rows)]
    save_table(scratch / TABLE, ["path", "cluster", "label", "group", "correction", *facts], rows)

    def grey(index: int) -> NDArray[np.uint8]:
        return picture(read_chip(chips[index].path, chips[index].read_options), PICTURE_PX)

    page = clusters_page(
        [(row["path"], row["cluster"]) for row in rows],
        grey,
        model=model.name,
        classes=model.classes,
        answered=found.answered,
        problems=found.problems,
    )
    write_files(scratch, {"report.html": page})
    moved = (
        replace(one, chip=replace(one.chip, path=path))
        for one, path in zip(found.unknown, paths, strict=True)
    )
    return replace(found, unknown=tuple(moved))
