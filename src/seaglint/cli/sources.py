"""`seaglint sources`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def sources(
    maps: Annotated[Path, typer.Argument(help="The --out of scan or monitor.")],
    ais: Annotated[
        list[Path],
        typer.Option(metavar="FILE...", help="AIS as CSV or NMEA, compressed or not, or a folder."),
    ],
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    platforms: o.Platforms = None,
    wind: o.Wind = None,
    currents: o.Currents = None,
) -> None:
    """Rank the ships and platforms that may have left each slick."""
    # The files after the first of `--ais *.csv` arrive as arguments.
    found = seaglint.sources(maps, [*ais, *(more or ())], platforms=platforms, wind=wind, currents=currents)
    lines = "\n".join(found.lines())
    typer.echo(
        f"{lines}\nA lead is a place to ask, and no proof."
        if lines
        else "There is no slick to find leads for."
    )
    if found.problems:
        raise typer.Exit(1)
