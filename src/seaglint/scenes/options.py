"""How a scene is read and tiled, apart from the model's own scale."""

import os
from dataclasses import dataclass, field
from typing import get_args

from seaglint.chips.chip import ReadOptions, Units
from seaglint.errors import UsageError

Box = tuple[float, float, float, float]
OSM, NO_LAND = "osm", "none"


def land_named(text: str) -> str:
    """`osm` and `none` in any case; anything else is a path."""
    return text.lower() if text.lower() in (OSM, NO_LAND) else text


@dataclass(frozen=True)
class SceneOptions:
    read_options: ReadOptions = field(default_factory=ReadOptions)
    land: str = OSM
    """`osm`, `none`, or the path of a file of polygons."""
    land_buffer_km: float = 1.0
    bbox: Box | None = None
    """West, south, east and north in degrees. West lies beyond east for a box across 180°."""
    overlap: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "land", land_named(os.fspath(self.land or NO_LAND)))
        object.__setattr__(self, "bbox", None if self.bbox is None else tuple(map(float, self.bbox)))
        if self.read_options.units not in get_args(Units):
            raise UsageError(f'--units "{self.read_options.units}": use one of {", ".join(get_args(Units))}.')
        if not 0 <= self.overlap <= 0.9:
            raise UsageError(f"--overlap {self.overlap:g}: give a share from 0 to 0.9, such as 0.5.")
        if not 0 <= self.land_buffer_km <= 100:
            raise UsageError(f"--land-buffer-km {self.land_buffer_km:g}: give kilometres, from 0 to 100.")
        if self.bbox is not None:
            west, south, east, north = self.bbox if len(self.bbox) == 4 else (0, 0, 0, 0)
            if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east):
                raise UsageError("--bbox: give west,south,east,north in degrees, such as 2.5,51,4,52.5.")
