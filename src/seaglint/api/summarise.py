"""`summarise`: how often each class occurs, and where slicks recur, over an archive of scans."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from seaglint.archive.folder import scan_folders
from seaglint.errors import UsageError
from seaglint.exports.refresh import open_scans
from seaglint.filesystem import PathLike
from seaglint.output_folder import OutputFolder
from seaglint.readers.time_range import TimeRange, When
from seaglint.scenes import coastline
from seaglint.scenes.area import Area
from seaglint.summaries.grid import LatLonGrid
from seaglint.summaries.occurrence import Occurrence
from seaglint.summaries.passes import group_passes
from seaglint.summaries.periods import By
from seaglint.summaries.write import FILES, Summary, write_summary

JOB = ".summary.json"


def summarise(
    maps: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    by: By = "month",
    grid: float = 0.1,
    area: Any = None,
    start: When | None = None,
    end: When | None = None,
    only: Literal["confirmed"] | None = None,
    overwrite: bool = False,
) -> Summary:
    """Write occurrence.nc, tables and report.html to `out`, from all scans in or below the folders `maps`.

    For each period, class and cell of `grid` degrees, it counts the passes in which the class could have
    been seen, and those in which it was. Analysts' verdicts count. The scenes themselves are not needed.
    """
    if by not in get_args(By):
        raise UsageError(f"--by {by}: give month, year, all, season or calendar-month.")
    if only not in (None, "confirmed"):
        raise UsageError(f"--only {only}: give confirmed, or leave it out.")
    region, when = None if area is None else Area.of(area), TimeRange.of(start, end)
    occurrence = Occurrence(LatLonGrid.of(grid), by, region, only == "confirmed")
    tops = [Path(top) for top in ([maps] if isinstance(maps, str | os.PathLike) else maps)]
    folders = (folder.resolve() for top in tops for folder in scan_folders(top))
    if any(Path(out).resolve() in (folder, folder.parent) for folder in folders):
        raise UsageError(f"{out} holds a scan's own tables. Give --out a folder of its own.")
    # The same job is renewed without asking, as it is when more scans have come, or after a kill.
    sources = sorted(os.path.relpath(top.resolve(), Path(out).resolve()) for top in tops)
    limits = {"--area": region and region.checksum, "--from": start, "--to": end, "--only": only}
    limits = {name: str(value) for name, value in limits.items() if value is not None}
    job = json.dumps([sources, by, grid, *limits.items()])
    within = " and ".join(name for name in limits if name != "--only")
    repeated = (Path(out) / JOB).is_file() and (Path(out) / JOB).read_bytes() == job.encode()
    output = OutputFolder(out, FILES, overwrite or repeated)
    coastline.start()
    passes = group_passes(*open_scans(tops), when)
    with output.writing() as scratch:
        (scratch / JOB).write_bytes(job.encode())
        summary = write_summary(scratch, passes, occurrence, within and f" within {within}")
    return replace(summary, folder=output.folder)
