"""Options that several commands share. A command passes a group on to its call as keywords."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from seaglint.chips.chip import Units
from seaglint.model.options import MISS_RATE
from seaglint.scenes.box import typed_numbers

LabelledData = Annotated[
    list[Path], Argument(help="Folders of class folders, or tables with path and label.")
]
Model = Annotated[Path | None, Option("--model", help="A model folder. Default: the starter model.")]
Rate = Annotated[
    float | None,
    Option(help="The share of known chips that may be called unknown. Default: the model's, usually 0.01."),
]
Views = Annotated[
    int | None, Option(help="Views of each chip, up to 64 or those that the model trained with.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or torch-cpu.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the work over your Ray cluster: HOST:PORT, or auto.")
]
TrainingChips = Annotated[
    list[Path] | None,
    Option(metavar="DATA", help="The model's training data, to show its nearest chips on the page."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
TileKm = Annotated[float | None, Option(help="The side of a chip on the ground, in kilometres.")]
Seed = Annotated[int, Option(min=0, help="Fixes every random choice.")]
Recipe = Annotated[str | None, Option("--recipe", help="quick, finetune, paper or a TOML file.")]
Background = Annotated[
    list[str] | None, Option(help="A class that is just sea, and never a finding. May be repeated.")
]
Area = Annotated[
    str | None, Option(metavar="FILE|W,S,E,N", help="Use only this area: a file of polygons, or a box.")
]
From = Annotated[
    str | None, Option("--from", help="The first date or time, in UTC, or an age such as 3d or 12h.")
]
To = Annotated[str | None, Option("--to", help="The last date or time, or an age.")]
Wind = Annotated[Path | None, Option(help="A netCDF file of u10 and v10, such as ERA5's.")]
Currents = Annotated[Path | None, Option(help="A netCDF file of the surface current, uo and vo.")]
Platforms = Annotated[Path | None, Option(help="A vector file or CSV of platforms.")]


def recipe_value(text: str) -> Any:
    return Option(help=text, show_default=False, rich_help_panel="Recipe values")


@dataclass
class Read:
    units: Annotated[Units, Option("--units", case_sensitive=False, help="What the pixel values are.")] = (
        "auto"
    )
    nodata: Annotated[float | None, Option(help="A pixel value that means no data.")] = None
    band: Annotated[str | None, Option(help="A band's number (from 1) or name. Default: VV or HH.")] = None


@dataclass
class Predict:
    false_unknown_rate: Rate = None
    views: Views = None
    all_views: Annotated[bool, Option("--all-views", help="Run every view and member: no early exit.")] = (
        False
    )
    device: Device = "auto"


@dataclass
class Alert:
    watch: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help="Add an alert that seldom misses this class. Repeatable."),
    ] = None
    miss_rate: Annotated[float, Option(help="The share of the watched class that the alert may miss.")] = (
        MISS_RATE
    )


@dataclass
class Land:
    land: Annotated[str | None, Option(help="osm (default), none (for lakes), or a file of polygons.")] = None
    land_buffer_km: Annotated[float | None, Option(help="Sea this near to land is masked. Default: 1.")] = (
        None
    )


@dataclass
class Sea(Land):
    bbox: Annotated[Any, Option(metavar="W,S,E,N", parser=str, help="Use only this box, in degrees.")] = None

    def __post_init__(self) -> None:
        if (text := self.bbox) is not None:
            self.bbox = typed_numbers(text, "--bbox")


@dataclass
class Catalogue:
    catalogue: Annotated[
        str | None,
        Option(metavar="NAME|URL", help="planetary-computer (default), earth-search, cdse, or an address."),
    ] = None
    requester_pays: Annotated[
        bool, Option("--requester-pays", help="Agree that your AWS account pays for the pixels.")
    ] = False


@dataclass
class Run:
    device: Device = "auto"
    seed: Seed = 0
    overwrite: Overwrite = False


@dataclass
class Backbone:
    backbone: Annotated[list[str] | None, recipe_value("A timm model name. Repeat it for an ensemble.")] = (
        None
    )
    weights: Annotated[str | None, recipe_value("pretrained, random or a safetensors file.")] = None
    size: Annotated[int | None, recipe_value("The network's input side, in pixels.")] = None


@dataclass
class Learning:
    members: Annotated[int | None, recipe_value("Networks in the ensemble.")] = None
    copies: Annotated[int | None, recipe_value("Augmented samples in all.")] = None
    rotation: Annotated[bool | None, recipe_value("Turn chips, in training and in views.")] = None
    flips: Annotated[bool | None, recipe_value("Mirror chips, in training and in views.")] = None
    epochs: Annotated[int | None, recipe_value("0 freezes the backbone.")] = None
    batch_size: Annotated[int | None, recipe_value("Chips in each step.")] = None
    learning_rate: Annotated[float | None, recipe_value("The highest learning rate.")] = None


def keywords(*groups: object, **more: object) -> dict[str, Any]:
    """The options that were given or have a default here. The call has the defaults of the rest."""
    given = {name: value for group in groups for name, value in vars(group).items()} | more
    return {name: value for name, value in given.items() if value is not None}
