"""`seaglint discover`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli import options as o


def discover(
    inputs: Annotated[
        list[str],
        typer.Argument(help="Chips, folders of chips, tables with a path column, or scans' folders."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for clusters.csv and report.html.")],
    model: o.ModelOption = None,
    false_unknown_rate: o.Rate = None,
    views: o.Views = None,
    all_views: o.AllViews = False,
    units: o.UnitsOption = "auto",
    nodata: o.Nodata = None,
    band: o.Band = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Cluster the unknown chips or tiles, to name them and train on them."""
    from seaglint.jobs import discover as job

    found = job.discover(
        model,
        inputs,
        out,
        false_unknown_rate=false_unknown_rate,
        views=views,
        all_views=all_views,
        units=units,
        nodata=nodata,
        band=band,
        device=device,
        seed=seed,
        overwrite=overwrite,
    )
    typer.echo(
        f"{len(found.unknown)} of {found.answered} chips are unknown. Clusters: {len(found.clusters)}."
    )
    typer.echo(out / "report.html")
    if found.problems:
        raise typer.Exit(1)
