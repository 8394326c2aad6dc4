"""`seaglint chips`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def chips(
    scenes: Annotated[
        list[Path] | None, typer.Argument(help="As for scan. Default: the scenes of the scans in --labels.")
    ] = None,
    *,
    labels: Annotated[
        list[Path],
        typer.Option(help="A vector file of labelled shapes, or reviewed scans' folder. Repeatable."),
    ],
    out: Annotated[Path, typer.Option(help="Folder for the chips and labels.csv.")],
    label_field: Annotated[
        str | None,
        typer.Option(help="The field that holds the class. Default: reviewed_label, label or class."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Cut chips at this model's scale.")] = None,
    tile_km: o.TileKm = None,
    background: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Also cut undrawn sea, as this class.")
    ] = None,
    background_chips: Annotated[int, typer.Option(min=0, help="The most such chips from a scene.")] = 50,
    time: Annotated[str | None, typer.Option(help="When the scenes were taken, in UTC.")] = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    sea: o.Sea,
    read: o.Read,
    source: o.Catalogue,
) -> None:
    """Cut training chips from scenes, where you drew labels or corrected a scan."""
    options = o.keywords(sea, read, source, label_field=label_field, model=model, tile_km=tile_km, seed=seed)
    options |= {"background": background, "background_chips": background_chips, "time": time}
    result = seaglint.cut_chips(scenes or None, labels, out, overwrite=overwrite, **options)
    typer.echo(", ".join(f"{count} {label}" for label, count in result.counts.items()))
    typer.echo(result.table)
    if result.problems:
        raise typer.Exit(1)
