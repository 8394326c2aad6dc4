"""`seaglint demo`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.options import BackboneOption, Device, Overwrite, Seed, Size, WeightsOption


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("seaglint-demo"),
    device: Device = "auto",
    seed: Seed = 0,
    overwrite: Overwrite = False,
    backbone: BackboneOption = None,
    weights: WeightsOption = None,
    size: Size = None,
) -> None:
    """Train, evaluate and scan on simulated data, in about a minute."""
    from seaglint.jobs.demo import demo as job
    from seaglint.model.card import held_out
    from seaglint.reports.evaluation import summary

    done = job(
        out, device=device, seed=seed, overwrite=overwrite, backbone=backbone, weights=weights, size=size
    )
    typer.echo(f"Trained on simulated chips.\n{held_out(done.model)}\n")
    typer.echo(
        f"Tested on other simulated chips.\n{summary(done.evaluation.metrics)}\n{done.evaluation_page}\n"
    )
    found = sorted({feature["properties"]["label"] for feature in done.scan.features})
    typer.echo(f"Scanned a simulated scene, and found: {', '.join(found) or 'nothing'}.\n{done.scan_page}")
