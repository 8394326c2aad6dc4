"""`seaglint info`."""

from pathlib import Path
from typing import Annotated

import typer


def info(
    model: Annotated[Path | None, typer.Argument(help="A model folder. Default: the starter model.")] = None,
) -> None:
    """Describe a model, and how this machine will run it."""
    from seaglint.jobs.info import info as job

    typer.echo(job(model))
