"""`seaglint simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import seaglint
from seaglint.cli.options import Overwrite, Seed


def simulate(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write small simulated scenes and labels to practise on."""
    from seaglint.api.simulate import AIS

    files = seaglint.simulate_scenes(out, seed=seed, overwrite=overwrite)
    typer.echo("\n".join(map(str, [*files, out / AIS])))
