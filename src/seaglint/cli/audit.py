"""`seaglint audit`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli import options as o


def audit(
    data: Annotated[
        list[Path], typer.Argument(help="Folders of class folders, or tables with path and label.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for audit.csv and report.html.")],
    recipe: o.RecipeOption = "quick",
    units: o.UnitsOption = "auto",
    nodata: o.Nodata = None,
    band: o.Band = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    backbone: o.BackboneOption = None,
    weights: o.WeightsOption = None,
    size: o.Size = None,
    views: Annotated[
        int | None, typer.Option(help="Views of each chip, 1 to 64.", rich_help_panel=o.RECIPE)
    ] = None,
) -> None:
    """List likely wrong labels, conflicting labels, copies and unreadable files."""
    from seaglint.jobs import audit as job

    result = job.audit(
        data,
        out,
        recipe=recipe,
        units=units,
        nodata=nodata,
        band=band,
        device=device,
        seed=seed,
        overwrite=overwrite,
        backbone=backbone,
        weights=weights,
        size=size,
        views=views,
    )
    faults = ", ".join(f"{count} {reason}" for reason, count in result.counts.items())
    typer.echo(f"{len(result.findings)} chips: {faults or 'no fault found'}.\n{out / 'report.html'}")
    if result.counts["unreadable"]:
        raise typer.Exit(1)
