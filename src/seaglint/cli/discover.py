"""`seaglint discover`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def discover(
    inputs: Annotated[
        list[str], typer.Argument(help="Chips, folders or tables of chips, or scans' folders.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for clusters.csv and report.html.")],
    model: o.Model = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    *,
    predict: o.Predict,
    read: o.Read,
) -> None:
    """Cluster the unknown chips or tiles, to name them and train on them."""
    found = seaglint.discover(model, inputs, out, seed=seed, overwrite=overwrite, **o.keywords(predict, read))
    typer.echo(
        f"{len(found.unknown)} of {found.answered} chips are unknown. Clusters: {len(found.clusters)}."
    )
    typer.echo(out / "report.html")
    if found.problems:
        raise typer.Exit(1)
