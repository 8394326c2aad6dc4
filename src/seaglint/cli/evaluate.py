"""`seaglint evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def evaluate(
    data: o.LabelledData,
    out: Annotated[Path, typer.Option(help="Folder for metrics.json, predictions.csv and report.html.")],
    model: o.Model = None,
    training_chips: o.TrainingChips = None,
    overwrite: o.Overwrite = False,
    *,
    predict: o.Predict,
    alert: o.Alert,
    read: o.Read,
) -> None:
    """Measure a model on labelled chips that it has not seen."""
    options = o.keywords(predict, alert, read, training_chips=training_chips)
    show(seaglint.evaluate(model, data, out, overwrite=overwrite, **options), out)


def show(evaluation: "seaglint.Evaluation", out: Path) -> None:
    from seaglint.reports.evaluation import summary

    typer.echo(summary(evaluation.metrics))
    typer.echo(out / "report.html")
    if evaluation.metrics["problems"]:
        raise typer.Exit(1)
