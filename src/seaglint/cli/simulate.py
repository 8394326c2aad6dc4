"""`seaglint simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.cli.options import Overwrite, Seed


def simulate(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write small simulated scenes and labels to practise on."""
    from seaglint.jobs.simulate import simulate_scenes as job

    typer.echo("\n".join(map(str, job(out, seed=seed, overwrite=overwrite))))
