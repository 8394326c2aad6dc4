"""`seaglint crossvalidate`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o
from seaglint.cli.evaluate import show


def crossvalidate(
    data: o.LabelledData,
    out: Annotated[Path, typer.Option(help="Folder for metrics.json, predictions.csv and report.html.")],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Hold out each value of this column, such as region.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Grouped folds. Default: 5, or one for each value.")
    ] = None,
    recipe: o.Recipe = None,
    background: o.Background = None,
    tile_km: o.TileKm = None,
    false_unknown_rate: o.Rate = None,
    views: o.Views = None,
    *,
    read: o.Read,
    run: o.Run,
    network: o.Backbone,
    learning: o.Learning,
) -> None:
    """Measure a recipe on regions, or groups, that it was not trained on."""
    options = o.keywords(read, run, network, learning, recipe=recipe, views=views, background=background)
    options |= o.keywords(tile_km=tile_km, false_unknown_rate=false_unknown_rate)
    if result := seaglint.crossvalidate(data, out, by=by, folds=folds, **options):
        show(result, out)
