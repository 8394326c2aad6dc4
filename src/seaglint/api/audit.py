"""`audit`: list what is likely wrong in labelled chips, as a table and as pictures."""

from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.prepare import picture
from seaglint.filesystem import PathLike
from seaglint.labels.labelled import LabelledData, data_sources, data_title
from seaglint.options import flatten_groups
from seaglint.output_folder import OutputFolder
from seaglint.progress import log
from seaglint.readers.chip import read_chip
from seaglint.reports.audit import PICTURE_PX, audit_page
from seaglint.studies.audit.listing import list_chips
from seaglint.studies.audit.study import Audit, inspect
from seaglint.studies.files import write_files
from seaglint.training.recipe import load_recipe
from seaglint.training.start import check_settings

TABLE = "audit.csv"


@flatten_groups()
def audit(
    data: LabelledData,
    out: PathLike | None = None,
    *,
    recipe: PathLike = "quick",
    read_options: ReadOptions,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Audit:
    """Look for wrong labels, copies and unreadable files. The data is never changed.

    Args:
        data: A folder with one folder for each class, a table with `path` and `label`, a DataFrame, or a list
            of these.
        out: A folder for audit.csv and report.html.
        recipe: "quick", "finetune", "paper", or the path of a recipe file. It chooses the backbone, which
            stays frozen.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.
        settings: Values that replace the recipe's `backbone`, `weights`, `size` (pixels) or `views`.

    Returns:
        An Audit, which is a table of every chip, the most suspect first. Its `counts` has the number for each
        reason.

    Example:
        seaglint.audit("chips/", "audit/").to_pandas().head(10)
    """
    chosen = load_recipe(recipe, **settings)
    check_settings(None, None, None, seed)
    sources = data_sources(data)
    output = None if out is None else OutputFolder(out, ("report.html", TABLE), overwrite, sources)
    result = inspect(list_chips(sources), chosen, read_options, device, seed)
    for finding in result.findings:
        if finding.problem:
            log.warning("%s: %s", finding.example.name, finding.problem)
    if output:
        page = audit_page(
            data_title(data),
            result.findings,
            result.labels_checked,
            lambda example: picture(read_chip(example.path, read_options), PICTURE_PX),
        )
        with output.writing() as scratch:
            write_files(scratch, {"report.html": page, TABLE: result.records()})
    return result
