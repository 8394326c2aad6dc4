"""`seaglint scan`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import seaglint
from seaglint.cli import options as o

if TYPE_CHECKING:
    from seaglint.scanning.job import SceneResult


def scan(
    scenes: o.Scenes,
    out: Annotated[Path, typer.Option(help="Folder for the maps: one folder in it for each scene.")],
    model: o.Model = None,
    tile_km: o.TileKm = None,
    overlap: Annotated[float, typer.Option(help="Share of a tile that its neighbour also covers.")] = 0.5,
    cluster: o.Cluster = None,
    overwrite: o.Overwrite = False,
    *,
    sea: o.Sea,
    predict: o.Predict,
    alert: o.Alert,
    read: o.Read,
) -> None:
    """Map what is on the sea in whole scenes, and what is unfamiliar."""
    options = o.keywords(sea, predict, alert, read, tile_km=tile_km, overlap=overlap, cluster=cluster)
    results = seaglint.scan(model, scenes, out, overwrite=overwrite, **options)
    for result in results:
        typer.echo(f"{result.name}: {_outcome(result)}")
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)


def _outcome(result: "SceneResult") -> str:
    record = result.record
    if record.status != "done" or not (result.folder and record.counts and record.area_km2):
        return result.status
    found = Counter(feature["properties"]["label"] for feature in result.features)
    named = ", ".join(f"{count} {label}" for label, count in found.items())
    listed = f"findings: {named}" if named else "no findings"
    if watched := record.settings.watch:
        listed += f"; {record.counts.alert_features} with an alert for {watched}"
    analysed = f"{record.area_km2.judged:,.0f} of {record.area_km2.sea:,.0f} km² of sea analysed"
    return f"{listed}; {analysed}\n{result.folder / 'report.html'}"
