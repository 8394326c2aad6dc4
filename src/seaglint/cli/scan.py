"""`seaglint scan`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
    TileKm,
    UnitsOption,
    Views,
    WatchOption,
)
from seaglint.errors import UsageError
from seaglint.model.answering import MISS_RATE

if TYPE_CHECKING:
    from seaglint.jobs.scan import SceneResult


Scenes = Annotated[
    list[Path], typer.Argument(help="Sentinel-1 GRD zips or folders, georeferenced rasters, or a folder.")
]
Bbox = Annotated[str | None, typer.Option(metavar="W,S,E,N", help="Use only this box, in degrees.")]


def scan(
    scenes: Scenes,
    out: Annotated[Path, typer.Option(help="Folder for the maps: one folder in it for each scene.")],
    model: ModelOption = None,
    tile_km: TileKm = None,
    overlap: Annotated[float, typer.Option(help="Share of a tile that its neighbour also covers.")] = 0.5,
    bbox: Bbox = None,
    land: Annotated[str, typer.Option(help="osm, none (for lakes), or a file of land polygons.")] = "osm",
    land_buffer_km: Annotated[float, typer.Option(help="Sea this near to land is masked too.")] = 1.0,
    false_unknown_rate: Rate = None,
    views: Views = None,
    all_views: AllViews = False,
    units: UnitsOption = "auto",
    nodata: Nodata = None,
    band: Band = None,
    device: Device = "auto",
    watch: WatchOption = None,
    miss_rate: MissRate = MISS_RATE,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Map what is on the sea in whole scenes, and what is unfamiliar."""
    from seaglint.jobs import scan as job

    results = job.scan(
        model,
        scenes,
        out,
        tile_km=tile_km,
        overlap=overlap,
        bbox=read_box(bbox),
        land=land,
        land_buffer_km=land_buffer_km,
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
        cluster=cluster,
    )
    for result in results:
        typer.echo(f"{result.name}: {_outcome(result)}")
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)


def read_box(text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(part) for part in text.strip("[]() ").replace(",", " ").replace(";", " ").split()]
    except ValueError as error:
        raise UsageError(f"--bbox {text}: give west,south,east,north in degrees.") from error


def _outcome(result: "SceneResult") -> str:
    if result.status != "done" or result.folder is None:
        return result.status
    found = Counter(feature["properties"]["label"] for feature in result.features)
    named = ", ".join(f"{count} {label}" for label, count in found.items())
    listed = f"findings: {named}" if named else "no findings"
    if watched := result.summary["settings"].get("watch"):
        listed += f"; {result.summary['counts']['alert_features']} with an alert for {watched}"
    areas = result.summary["area_km2"]
    judged = f"{areas['judged']:,.0f} of {areas['sea']:,.0f} km² of sea judged"
    return f"{listed}; {judged}\n{result.folder / 'report.html'}"
