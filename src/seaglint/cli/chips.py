"""`seaglint chips`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.options import Band, Nodata, Overwrite, Seed, TileKm, UnitsOption
from seaglint.cli.scan import Bbox, Scenes, read_box


def chips(
    scenes: Scenes,
    labels: Annotated[
        list[Path],
        typer.Option(
            help="Shapes in GeoJSON, GeoPackage or Shapefile, or a reviewed tiles.geojson. Repeatable."
        ),
    ],
    out: Annotated[Path, typer.Option(help="Folder for the chips and labels.csv.")],
    label_field: Annotated[
        str | None,
        typer.Option(help="The field that holds the class. Default: reviewed_label, label or class."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Cut chips at this model's scale.")] = None,
    tile_km: TileKm = None,
    background: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Also cut undrawn sea, as this class.")
    ] = None,
    background_chips: Annotated[int, typer.Option(min=0, help="The most such chips from a scene.")] = 50,
    bbox: Bbox = None,
    land: Annotated[str | None, typer.Option(help="osm (default), none, or a file of land polygons.")] = None,
    land_buffer_km: Annotated[
        float | None, typer.Option(help="Sea this near to land is masked too. Default: 1.")
    ] = None,
    units: UnitsOption = "auto",
    nodata: Nodata = None,
    band: Band = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Cut training chips from scenes, where you drew labels or corrected a scan."""
    from seaglint.jobs.chips import cut_chips

    result = cut_chips(
        scenes,
        labels,
        out,
        label_field=label_field,
        model=model,
        tile_km=tile_km,
        background=background,
        background_chips=background_chips,
        bbox=read_box(bbox),
        land=land,
        land_buffer_km=land_buffer_km,
        units=units,
        nodata=nodata,
        band=band,
        seed=seed,
        overwrite=overwrite,
    )
    typer.echo(", ".join(f"{count} {label}" for label, count in result.counts.items()))
    typer.echo(result.table)
    if result.problems:
        raise typer.Exit(1)
