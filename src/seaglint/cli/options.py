"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from seaglint.chips.chip import Units

ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A model folder. Default: the starter model.")
]
Rate = Annotated[
    float | None,
    typer.Option(
        help="The share of known chips that may be called unknown; 0 never answers unknown. "
        "Default: the model's, usually 0.01."
    ),
]
Views = Annotated[
    int | None, typer.Option(help="Views to average, up to the number the model was trained with.")
]
AllViews = Annotated[
    bool, typer.Option("--all-views", help="Run every view and member on every chip: no early exit.")
]
UnitsOption = Annotated[
    Units, typer.Option("--units", case_sensitive=False, help="What the pixel values are.")
]
Nodata = Annotated[float | None, typer.Option(help="A pixel value that means no data.")]
Band = Annotated[str | None, typer.Option(help="A band's number (from 1) or name. Default: VV or HH.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or torch-cpu.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Share the work over your Ray cluster: HOST:PORT, or auto."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]
TileKm = Annotated[float | None, typer.Option(help="The side of a chip on the ground, in kilometres.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
WatchOption = Annotated[
    str | None,
    typer.Option("--watch", metavar="CLASS", help="Add an alert column that seldom misses this class."),
]
MissRate = Annotated[float, typer.Option(help="The share of the watched class that the alert may miss.")]

RECIPE = "Recipe values"
RecipeOption = Annotated[str, typer.Option("--recipe", help="quick, finetune, paper or a TOML file.")]
BackboneOption = Annotated[
    list[str] | None,
    typer.Option("--backbone", help="A timm model name. Repeat it for an ensemble.", rich_help_panel=RECIPE),
]
WeightsOption = Annotated[
    str | None,
    typer.Option("--weights", help="pretrained, random or a safetensors file.", rich_help_panel=RECIPE),
]
Size = Annotated[
    int | None, typer.Option(help="The network's input side, in pixels.", rich_help_panel=RECIPE)
]
Members = Annotated[int | None, typer.Option(help="Networks in the ensemble.", rich_help_panel=RECIPE)]
Epochs = Annotated[int | None, typer.Option(help="0 freezes the backbone.", rich_help_panel=RECIPE)]
BatchSize = Annotated[int | None, typer.Option(help="Chips in each step.", rich_help_panel=RECIPE)]
LearningRate = Annotated[
    float | None, typer.Option(help="The highest learning rate.", rich_help_panel=RECIPE)
]
Rotation = Annotated[
    bool | None,
    typer.Option(
        "--rotation/--no-rotation",
        help="Turn chips, in training and in views.",
        show_default=False,
        rich_help_panel=RECIPE,
    ),
]
Flips = Annotated[
    bool | None,
    typer.Option(
        "--flips/--no-flips",
        help="Mirror chips, in training and in views.",
        show_default=False,
        rich_help_panel=RECIPE,
    ),
]
