"""`seaglint monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import seaglint
from seaglint.cli import options as o

if TYPE_CHECKING:
    from seaglint.monitoring.rounds import Round


def monitor(
    out: Annotated[Path, typer.Option(help="Folder for the maps, which also remembers what was sent.")],
    area: o.Area = None,
    start: Annotated[
        str | None, typer.Option("--from", help="The first date or time, or an age. Default: a week back.")
    ] = None,
    inbox: Annotated[Path | None, typer.Option(help="Watch this folder, and no catalogue.")] = None,
    every: Annotated[str, typer.Option(help="The time from one round to the next.")] = "15m",
    once: Annotated[bool, typer.Option("--once", help="Do one round and stop, as for cron.")] = False,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL|FILE",
            help="An apprise address, or a file of them. Repeatable. Default: those in SEAGLINT_NOTIFY.",
        ),
    ] = None,
    min_grade: Annotated[
        Literal["A", "B"], typer.Option(case_sensitive=False, help="The lowest grade that gets a message.")
    ] = "B",
    daily: Annotated[bool, typer.Option(help="Send a report each day, with any failures.")] = True,
    model: o.Model = None,
    tile_km: o.TileKm = None,
    wind: o.Wind = None,
    platforms: o.Platforms = None,
    ais: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of AIS files, to find leads in.")
    ] = None,
    currents: o.Currents = None,
    *,
    source: o.Catalogue,
    coast: o.Land,
    predict: o.Predict,
    alert: o.Alert,
    read: o.Read,
) -> None:
    """Scan each new pass over an area, and send a message for each slick."""
    options = o.keywords(
        source, coast, predict, alert, read, area=area, start=start, inbox=inbox, model=model
    )
    options |= o.keywords(every=every, once=once, notify=notify, min_grade=min_grade, daily=daily)
    options |= o.keywords(tile_km=tile_km, wind=wind, platforms=platforms, ais=ais, currents=currents)
    if seaglint.monitor(out, on_round=_print, **options).failed:
        raise typer.Exit(1)


def _print(one: "Round") -> None:
    for result in one.results:
        typer.echo(result.text())
    failed = sum(result.status == "failed" for result in one.results)
    typer.echo(
        f"New passes: {len(one.results) - failed} scanned, {failed} failed. "
        f"Messages: {one.sent} sent, {one.waiting} waiting."
    )
