"""`seaglint info`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint


def info(
    model: Annotated[Path | None, typer.Argument(help="A model folder. Default: the starter model.")] = None,
) -> None:
    """Describe a model, and how this machine will run it."""
    typer.echo(seaglint.info(model))
