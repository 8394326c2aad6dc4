"""`seaglint evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.options import (
    AllViews,
    Band,
    Device,
    MissRate,
    ModelOption,
    Nodata,
    Overwrite,
    Rate,
    UnitsOption,
    Views,
    WatchOption,
)
from seaglint.model.answering import MISS_RATE


def evaluate(
    data: Annotated[
        list[Path], typer.Argument(help="A folder of class folders, or a table with path and label.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for metrics.json, predictions.csv and report.html.")],
    model: ModelOption = None,
    false_unknown_rate: Rate = None,
    views: Views = None,
    all_views: AllViews = False,
    units: UnitsOption = "auto",
    nodata: Nodata = None,
    band: Band = None,
    device: Device = "auto",
    watch: WatchOption = None,
    miss_rate: MissRate = MISS_RATE,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model on labelled chips that it has not seen."""
    from seaglint.jobs import evaluate as job
    from seaglint.reports.evaluation import summary

    evaluation = job.evaluate(
        model,
        data,
        out,
        false_unknown_rate=false_unknown_rate,
        views=views,
        all_views=all_views,
        units=units,
        nodata=nodata,
        band=band,
        device=device,
        watch=watch,
        miss_rate=miss_rate,
        overwrite=overwrite,
    )
    typer.echo(summary(evaluation.metrics))
    typer.echo(out / "report.html")
    if evaluation.metrics["problems"]:
        raise typer.Exit(1)
