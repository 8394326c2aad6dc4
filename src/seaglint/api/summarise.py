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
    """Map how often each class occurs over many scans, and where slicks recur. Verdicts count.

    Args:
        maps: Folders of scans. The scenes themselves are not needed.
        out: The folder for occurrence.nc, the tables and report.html.
        by: The period of each map: "month", "year", "all", "season" or "calendar-month".
        grid: The side of a map's cell, in degrees.
        area: The sea to use: a file of polygons, a GeoDataFrame, a Shapely shape, or a box as (west, south,
            east, north) in degrees.
        start: The first scan to count. A date, a time in UTC, or an age such as "3d".
        end: The last scan to count, in the same forms.
        only: With "confirmed", only slicks that an analyst confirmed are counted.
        overwrite: Whether to replace a summary that was made with other arguments.

    Returns:
        A Summary, which is a table of the slicks. It also has the tables `periods` and `recurring`, and
        `to_xarray()` opens the maps.

    Example:
        seaglint.summarise("maps/", "summary/", by="season", start="2022-01-01").to_xarray()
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
