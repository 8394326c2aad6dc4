"""`audit`: list what is likely wrong in labelled chips, as a table and as pictures."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.prepare import picture
from seaglint.errors import UsageError
from seaglint.options import flatten_groups
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.readers.chip import read_chip
from seaglint.readers.table import write_table
from seaglint.reports.audit import PICTURE_PX, audit_page
from seaglint.studies.audit.listing import list_chips
from seaglint.studies.audit.study import COLUMNS, Audit, inspect
from seaglint.training.recipe import load_recipe
from seaglint.writer import OutputFolder

TABLE = "audit.csv"


@flatten_groups()
def audit(
    data: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    recipe: PathLike = "quick",
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Audit:
    """Look for wrong and conflicting labels, copies and unreadable files in class folders or tables.

    With `out`, writes audit.csv and report.html there. `recipe` and `settings` (`backbone`, `weights`,
    `size`, `views`) choose the backbone, which stays frozen. The data is never changed.
    """
    chosen = load_recipe(recipe, **settings)
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give 0 or more.")
    places = [data] if isinstance(data, str | os.PathLike) else data
    output = None if out is None else OutputFolder(out, ("report.html", TABLE), overwrite, places)
    result = inspect(list_chips(places), chosen, read_options, device, seed)
    for finding in result.findings:
        if finding.problem:
            log.warning("%s: %s", finding.example.name, finding.problem)
    if output:
        page = audit_page(
            ", ".join(Path(place).resolve().name for place in places),
            result.findings,
            result.labels_checked,
            lambda example: picture(read_chip(example.path, read_options), PICTURE_PX),
        )
        with output.writing() as scratch:
            (scratch / "report.html").write_text(page, "utf-8", "backslashreplace")
            with (scratch / TABLE).open("w", encoding="utf-8", newline="") as file:
                write_table(file, COLUMNS, (finding.row() for finding in result.findings))
    return result
