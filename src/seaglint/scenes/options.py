"""How a scene is read and tiled, apart from the model's own scale."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.errors import UsageError
from seaglint.filesystem import atomic_file, cache_folder
from seaglint.scenes.box import Box, checked_box

OSM, NO_LAND = "osm", "none"


def check_tile_km(tile_km: float | None) -> None:
    if tile_km is not None and not 0.01 <= tile_km <= 1000:
        raise UsageError(f"--tile-km {tile_km:g}: give a chip's side in kilometres, from 0.01 to 1000.")


@dataclass(frozen=True)
class SceneOptions:
    """How a scene is read, masked and cut into tiles.

    Attributes:
        land: "osm" for OpenStreetMap's coasts, "none", or polygons in a file or a GeoDataFrame.
        land_buffer_km: Sea this near to land is not analysed.
        bbox: Use only this box: west, south, east and north in degrees. It may cross 180°.
        overlap: The share of a tile that its neighbour also covers, from 0 to 0.9.
        area: The sea to use: a file of polygons, a GeoDataFrame, a Shapely shape, or a box as (west, south,
            east, north) in degrees.
    """

    read_options: ReadOptions = field(default_factory=ReadOptions)
    land: str = OSM
    land_buffer_km: float = 1.0
    bbox: Box | None = None
    overlap: float = 0
    area: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "land", _land_name(self.land))
        object.__setattr__(self, "bbox", None if self.bbox is None else checked_box(self.bbox, "--bbox"))
        if self.area is not None:
            from seaglint.scenes.area import Area

            if self.bbox:
                raise UsageError("Give --area or --bbox, not both.")
            object.__setattr__(self, "area", Area.of(self.area))
        if not 0 <= self.overlap <= 0.9:
            raise UsageError(f"--overlap {self.overlap:g}: give a share from 0 to 0.9, such as 0.5.")
        if not 0 <= self.land_buffer_km <= 100:
            raise UsageError(f"--land-buffer-km {self.land_buffer_km:g}: give kilometres, from 0 to 100.")


def _land_name(land: Any) -> str:
    if land is None or isinstance(land, str | os.PathLike):
        text = os.fspath(OSM if land is None else land)
        return text.lower() if text.lower() in (OSM, NO_LAND) else text
    import shapely

    from seaglint.readers.vectors.layers import read_layers

    # A scan records its land by a path, and `chips` and `discover` read it again from there.
    shapes = [one.shape for layer in read_layers(land) for one in layer.features if one.shape]
    geojson = shapely.to_geojson(shapely.GeometryCollection(shapes)).encode()
    path = cache_folder() / "land" / f"{hashlib.sha256(geojson).hexdigest()[:16]}.geojson"
    if not path.exists():
        with atomic_file(path) as scratch:
            scratch.write_bytes(geojson)
    return str(path)
