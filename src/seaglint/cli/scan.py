"""`seaglint scan`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o
from seaglint.errors import UsageError
from seaglint.tabular import Record, Rows


def scan(
    scenes: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Sentinel-1 GRD zips or folders, georeferenced rasters, or a folder. "
            "With none, a catalogue is searched for --area and --from."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the maps: one folder in it for each scene.")
    ] = None,
    area: o.Area = None,
    start: o.From = None,
    end: o.To = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the passes and their size.")] = False,
    model: o.Model = None,
    tile_km: o.TileKm = None,
    overlap: Annotated[float, typer.Option(help="Share of a tile that its neighbour also covers.")] = 0,
    time: Annotated[str | None, typer.Option(help="When the scenes were taken, in UTC.")] = None,
    wind: o.Wind = None,
    platforms: o.Platforms = None,
    cluster: o.Cluster = None,
    training_chips: o.TrainingChips = None,
    overwrite: o.Overwrite = False,
    *,
    source: o.Catalogue,
    sea: o.Sea,
    predict: o.Predict,
    alert: o.Alert,
    read: o.Read,
) -> None:
    """Outline the slicks in whole scenes, and map what else is on the sea."""
    options = o.keywords(source, area=area, start=start, end=end)
    if dry_run:
        return _list(seaglint.list_passes(scenes or None, out, bbox=sea.bbox, **options))
    if out is None:
        raise UsageError("Give --out, a folder for the maps.")
    options |= o.keywords(sea, predict, alert, read, tile_km=tile_km, overlap=overlap, cluster=cluster)
    options |= o.keywords(time=time, wind=wind, platforms=platforms, training_chips=training_chips)
    results = seaglint.scan(model, scenes or None, out, overwrite=overwrite, **options)
    typer.echo("\n".join(result.text() for result in results) or _NO_PASS)
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)
    return None


_NO_PASS = "No pass was found for that area and time, so nothing was seen."


def _list(passes: Rows) -> None:
    for one in passes:
        typer.echo(f"{one['scene']}  {one['time'] or 'no time'}  {_size(one)}")
    new = [one for one in passes if not one.get("scanned")]
    total = f"About {sum(one['read_mb'] or 0 for one in new):,.0f} MB would be read"
    unknown = ", and more where the size is not known" * any(one["read_mb"] is None for one in new)
    typer.echo(
        f"Passes: {len(passes)}. Not yet scanned: {len(new)}. {total}{unknown}." if passes else _NO_PASS
    )


def _size(one: Record) -> str:
    size = "size not known" if one["read_mb"] is None else f"{one['read_mb']:,.1f} MB to read"
    if "area_covered" not in one:
        return size
    whole = f" of the band's {one['band_mb']:,.1f} MB" if one["band_mb"] else ""
    return f"{one['area_covered']:.0%} of the area, {'already scanned' if one['scanned'] else size + whole}"
