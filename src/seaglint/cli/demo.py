"""`seaglint demo`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli import options as o


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("seaglint-demo"),
    *,
    run: o.Run,
    network: o.Backbone,
) -> None:
    """Train, evaluate and scan on simulated data, in about a minute."""
    from seaglint.model.card import held_out
    from seaglint.reports.evaluation import summary

    done = seaglint.demo(out, **o.keywords(run, network))
    typer.echo(f"Trained on simulated chips.\n{held_out(done.model)}\n")
    typer.echo(
        f"Tested on other simulated chips.\n{summary(done.evaluation.metrics)}\n{done.evaluation_page}\n"
    )
    typer.echo(f"Scanned a simulated scene.\n{done.scan.text().removesuffix(str(done.scan_page))}")
    typer.echo("\n".join(["Looked for each slick's source in simulated AIS.", *done.sources.lines()]))
    typer.echo(f"\nThe scene's map, with those leads:\n{done.scan_page}")
