"""`seaglint review`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.errors import UsageError


def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out of scan, or of discover.")],
    verdicts: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="SLICK_ID=VERDICT",
            help="Store a verdict, with no server: confirmed, lookalike, lookalike:CLASS, unsure or "
            "unreviewed. accept:MMSI, reject:MMSI and undecided:MMSI decide on a lead. "
            "A tile's id takes a class, and a cluster's number a name. Repeatable.",
        ),
    ] = None,
    note: Annotated[str | None, typer.Option(help="A note for the verdicts of --set.")] = None,
    reviewer: Annotated[str | None, typer.Option(help="Who gives the verdicts. Default: your login.")] = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1. Default: a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Confirm or dismiss slicks, correct tiles, or name clusters, on a local page."""
    if wrong := [one for one in verdicts or () if "=" not in one]:
        raise UsageError(f"--set {wrong[0]}: give SLICK_ID=VERDICT, such as {wrong[0]}=confirmed.")
    asked = {name.strip(): verdict for name, _, verdict in (one.rpartition("=") for one in verdicts or ())}
    seaglint.review(folder, asked or None, note=note, reviewer=reviewer, port=port, browser=browser)
    if asked:
        typer.echo(f"Verdicts stored in {folder}: {len(asked)}.")
