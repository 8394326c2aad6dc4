"""`seaglint summarise`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import seaglint
from seaglint.cli import options as o
from seaglint.summaries.periods import By


def summarise(
    maps: Annotated[list[Path], typer.Argument(help="Folders that scan wrote, or folders of those.")],
    out: Annotated[Path, typer.Option(help="The folder for occurrence.nc, the tables and report.html.")],
    by: Annotated[By, typer.Option(case_sensitive=False, help="The period of each map.")] = "month",
    grid: Annotated[float, typer.Option(metavar="DEGREES", help="The side of a map's cell.")] = 0.1,
    area: o.Area = None,
    start: o.From = None,
    end: o.To = None,
    only: Annotated[
        Literal["confirmed"] | None,
        typer.Option(case_sensitive=False, help="Count only the slicks that an analyst confirmed."),
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Map how often oil and each other class occur over many scans, and where slicks recur."""
    limits = o.keywords(area=area, start=start, end=end, only=only)
    summary = seaglint.summarise(maps, out, by=by, grid=grid, overwrite=overwrite, **limits)
    for period in summary.periods:
        typer.echo("{period}: passes {passes}, slicks {slicks}, {slick_km2:,.1f} km²".format_map(period))
    if summary.area_seen is not None:
        typer.echo(f"{summary.area_seen:.0%} of the area's sea was seen at least once.")
    for folder in summary.undated:
        typer.echo(f"No time, so left out: {folder}")
    typer.echo(f"Places where slicks recur: {len(summary.recurring)}.\n{out / 'report.html'}")
    if summary.problems:
        raise typer.Exit(1)
