"""`seaglint predict`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli import options as o
from seaglint.progress import log


def predict(
    inputs: Annotated[
        list[str], typer.Argument(help="Chips, folders of chips, or tables with a path column.")
    ],
    model: o.Model = None,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. Default: standard output.")] = None,
    explain: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a heat map and the nearest training chips for each answer."),
    ] = None,
    masks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/<chip>.png, which is 255 on the chip's slicks."),
    ] = None,
    cluster: o.Cluster = None,
    training_chips: o.TrainingChips = None,
    overwrite: o.Overwrite = False,
    *,
    predict: o.Predict,
    alert: o.Alert,
    read: o.Read,
) -> None:
    """Name what each chip shows, or answer unknown."""
    from seaglint.api.predict import predict_table

    options = o.keywords(predict, alert, read, training_chips=training_chips, cluster=cluster)
    counts = predict_table(model, inputs, out, explain=explain, masks=masks, overwrite=overwrite, **options)
    if explain:
        log.info("Explanations: %s", explain / "report.html")
    if out:
        labels = ", ".join(f"{n} {name or 'with no answer'}" for name, n in counts.most_common())
        log.info("Wrote %s: %s.", out, labels)
    if counts[""]:
        raise typer.Exit(1)
