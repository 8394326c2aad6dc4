"""`seaglint predict`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.chips.chip import Reading
from seaglint.cli.options import (
    AllViews,
    Band,
    Cluster,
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
from seaglint.model.answering import MISS_RATE, Answering
from seaglint.progress import log


def predict(
    inputs: Annotated[
        list[str], typer.Argument(help="Chips, folders of chips, or tables with a path column.")
    ],
    model: ModelOption = None,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. Default: standard output.")] = None,
    false_unknown_rate: Rate = None,
    views: Views = None,
    all_views: AllViews = False,
    units: UnitsOption = "auto",
    nodata: Nodata = None,
    band: Band = None,
    device: Device = "auto",
    watch: WatchOption = None,
    miss_rate: MissRate = MISS_RATE,
    explain: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a heat map and the nearest training chips for each answer."),
    ] = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Name what each chip shows, or answer unknown."""
    from seaglint.jobs.predict import predict_table

    answering = Answering(false_unknown_rate, views, device, watch, miss_rate, all_views)
    reading = Reading(units, nodata, band)
    counts = predict_table(model, inputs, out, reading, answering, overwrite, explain, cluster)
    if explain:
        log.info("Explanations: %s", explain / "report.html")
    if out:
        log.info(
            "Wrote %s: %s.",
            out,
            ", ".join(f"{n} {name or 'with no answer'}" for name, n in counts.most_common()),
        )
    if counts[""]:
        raise typer.Exit(1)
