"""`seaglint train`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli import options as o
from seaglint.errors import UsageError
from seaglint.progress import log


def train(
    data: Annotated[
        list[Path], typer.Argument(help="Folders of class folders, or tables with path and label.")
    ],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    recipe: Annotated[
        str | None, typer.Option(help="quick (the default), finetune, paper or a TOML file.")
    ] = None,
    from_model: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Extend this model, or starter, with the data."),
    ] = None,
    background: Annotated[
        list[str] | None, typer.Option(help="A class that is just sea, and never a finding. May be repeated.")
    ] = None,
    absent: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=CLASS", help="A label that only rules a class out, such as no_oil=oil."),
    ] = None,
    tile_km: o.TileKm = None,
    false_unknown_rate: o.Rate = None,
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
    members: o.Members = None,
    copies: Annotated[
        int | None,
        typer.Option(help="Hardened copies (speckle, masks, seams) in all.", rich_help_panel=o.RECIPE),
    ] = None,
    rotation: o.Rotation = None,
    flips: o.Flips = None,
    epochs: o.Epochs = None,
    batch_size: o.BatchSize = None,
    learning_rate: o.LearningRate = None,
    int8: Annotated[
        bool | None,
        typer.Option(
            "--int8/--no-int8",
            help="Predict in 8 bits on CPUs, where that is faster and the answers hold.",
            show_default=False,
            rich_help_panel=o.RECIPE,
        ),
    ] = None,
    early_exit: Annotated[
        bool | None,
        typer.Option(
            "--early-exit/--no-early-exit",
            help="Let plain chips stop after the first view.",
            show_default=False,
            rich_help_panel=o.RECIPE,
        ),
    ] = None,
) -> None:
    """Train a model on labelled chips."""
    from seaglint.jobs import train as job
    from seaglint.model.card import held_out
    from seaglint.model.store import load

    if any("=" not in pair for pair in absent or ()):
        raise UsageError("--absent takes LABEL=CLASS, such as no_oil=oil.")
    base = load(from_model) if from_model else None
    model = job.train(
        data,
        out,
        recipe=recipe,
        from_model=base,
        background=background or (),
        absent=dict(pair.split("=", 1) for pair in absent or ()),
        tile_km=tile_km,
        false_unknown_rate=false_unknown_rate,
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
        members=members,
        copies=copies,
        rotation=rotation,
        flips=flips,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        int8=int8,
        early_exit=early_exit,
    )
    log.info("Saved %s.", out)
    if base:
        typer.echo(f"Before\n{held_out(base)}\n\nAfter")
    typer.echo(held_out(model))
    if model.spec.skipped:
        raise typer.Exit(1)
