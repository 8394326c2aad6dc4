"""`seaglint ablate`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o
from seaglint.progress import log


def ablate(
    train: Annotated[Path, typer.Argument(help="A folder of class folders, or a table with path and label.")],
    test: Annotated[Path, typer.Argument(help="Other labelled chips, some of them unknown.")],
    out: Annotated[Path, typer.Option(help="Folder for ablation.json and report.html.")],
    recipe: o.Recipe = "finetune",
    max_views: Annotated[int, typer.Option(help="The most views that a row may use. Fewer is quicker.")] = 64,
    background: o.Background = None,
    false_unknown_rate: o.Rate = None,
    *,
    read: o.Read,
    run: o.Run,
    network: o.Backbone,
    learning: o.Learning,
) -> None:
    """Measure what each part of the method adds, and what it costs."""
    from seaglint.reports.ablation import markdown

    options = o.keywords(
        read, run, network, learning, background=background, false_unknown_rate=false_unknown_rate
    )
    ablation = seaglint.ablate(train, test, out, recipe=recipe, max_views=max_views, **options)
    if ablation is None:  # One of a launcher's other processes.
        return
    typer.echo(markdown(ablation.results))
    log.info("Saved %s", out / "report.html")
    if ablation.results["skipped"]:
        raise typer.Exit(1)
