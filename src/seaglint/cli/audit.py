"""`seaglint audit`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def audit(
    data: o.LabelledData,
    out: Annotated[Path, typer.Option(help="The folder for audit.csv and report.html.")],
    recipe: o.Recipe = "quick",
    views: o.Views = None,
    *,
    read: o.Read,
    run: o.Run,
    network: o.Backbone,
) -> None:
    """List likely wrong labels, conflicting labels, duplicates and unreadable files."""
    result = seaglint.audit(data, out, recipe=recipe, views=views, **o.keywords(read, run, network))
    faults = ", ".join(f"{count} {reason}" for reason, count in result.counts.items())
    typer.echo(f"{len(result.findings)} chips: {faults or 'no fault found'}.")
    if result.labels_checked and set(+result.counts) == {"overlap"}:
        typer.echo("No label is doubted. Overlaps need no mending: train keeps such chips in one group.")
    typer.echo(out / "report.html")
    if result.counts["unreadable"]:
        raise typer.Exit(1)
