"""`seaglint ablate`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli import options as o


def ablate(
    train: Annotated[Path, typer.Argument(help="A folder of class folders, or a table with path and label.")],
    test: Annotated[Path, typer.Argument(help="Other labelled chips, some of them unknown.")],
    out: Annotated[Path, typer.Option(help="Folder for ablation.json and report.html.")],
    recipe: o.RecipeOption = "finetune",
    max_views: Annotated[int, typer.Option(help="The most views that a row may use. Fewer is quicker.")] = 64,
    background: Annotated[
        list[str] | None, typer.Option(help="A class that is just sea. May be repeated.")
    ] = None,
    false_unknown_rate: Annotated[
        float, typer.Option(help="The share of known chips that may be called unknown.")
    ] = 0.01,
    units: o.UnitsOption = "auto",
    nodata: o.Nodata = None,
    band: o.Band = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    backbone: o.BackboneOption = None,
    weights: o.WeightsOption = None,
    size: o.Size = None,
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
) -> None:
    """Measure what each part of the method adds, and what it costs."""
    from seaglint.jobs import ablate as job
    from seaglint.progress import log
    from seaglint.reports.ablation import markdown

    ablation = job.ablate(
        train,
        test,
        out,
        recipe=recipe,
        max_views=max_views,
        background=background or (),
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
        members=members,
        copies=copies,
        rotation=rotation,
        flips=flips,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
    )
    typer.echo(markdown(ablation.results))
    log.info("Saved %s", out / "report.html")
    if ablation.results["skipped"]:
        raise typer.Exit(1)
