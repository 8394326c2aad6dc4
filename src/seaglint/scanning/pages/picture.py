"""picture.zip: all that a review needs once the scene itself has been archived.

It holds the analysed pixels as a pyramid of JPEG blocks, in the image's own geometry: a page places them
through the geolocation grid, which spares the scan a warp. Beside them are the heat maps, and the findings
and the class raster as they were before any verdict.
"""

import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from seaglint.maps.geojson import Feature
from seaglint.readers.geolocation import Grid, to_lonlat
from seaglint.reports.page import picture
from seaglint.scanning.folder import CLASSES, FEATURES
from seaglint.scenes.scene import Scene

PICTURE = "picture.zip"
LAYOUT, REASONS = "layout.json", "reasons.json"
UNREVIEWED = {name: f"unreviewed/{name}" for name in (FEATURES, CLASSES)}
NO_DATA, SEA, LAND, NOT_ANALYSED = range(4)
BLOCK_PX = 512
_MEDIAN_GREY = 128
_OVERVIEW_PIXELS, _DETAIL_BLOCKS, _MARGIN_PX = 5_000_000, 40, 150


@dataclass(frozen=True)
class ScenePicture:
    grey: NDArray[np.uint8]
    grid: Grid
    """On the pixels of `grey`."""
    pixel_m: float
    mask: NDArray[np.uint8]
    """NO_DATA, SEA, LAND or NOT_ANALYSED, for each cell."""
    cell: tuple[int, int]

    @classmethod
    def of(cls, scene: Scene, analysed: NDArray[np.bool_]) -> Self:
        (down, across), sea = scene.cell, scene.sea
        sample = scene.amplitude[::down, ::across]
        mask = np.select([scene.land, analysed, sea], [LAND, SEA, NOT_ANALYSED], NO_DATA).astype(np.uint8)
        gain = _MEDIAN_GREY**2 / (float(np.median(sample[sea[: len(sample), : sample.shape[1]]])) or 1)
        # The root of amplitude reaches 12 dB above the median sea, and keeps fine steps in what is dark.
        grey = np.empty(scene.amplitude.shape, np.uint8)
        for top in range(0, len(grey), 64):
            rows = np.s_[top : top + 64]
            grey[rows] = np.sqrt(np.clip(scene.amplitude[rows] * gain, 0, 255**2)) + 0.49
        down_m, across_m = scene.spacing.at(len(sea) / 2)
        pixel_m = math.sqrt(down_m * across_m / (down * across))
        return cls(grey, scene.grid.rescaled(0, 0, 1 / down, 1 / across), pixel_m, mask, scene.cell)

    def store(self, path: Path | io.BytesIO, scan: Path, reasons: Mapping[str, Any]) -> None:
        """`scan` is the folder with the unreviewed files."""
        (height, width), (lon, lat) = self.grey.shape, to_lonlat(self.grid.vectors)
        levels = max(math.ceil(math.log2(max(height, width) / BLOCK_PX)), 0) + 1
        layout = {
            "height": height,
            "width": width,
            "block_px": BLOCK_PX,
            "levels": levels,
            "pixel_m": self.pixel_m,
            "cell": self.cell,
            "mask": picture(self.mask, lossless=True),
            "rows": self.grid.rows.tolist(),
            "columns": self.grid.columns.tolist(),
            "lon": lon.round(6).ravel().tolist(),
            "lat": lat.round(6).ravel().tolist(),
        }
        # A ZipInfo has a fixed date, so the same scan gives the same bytes.
        with ZipFile(path, "w") as archive:
            for name, content in ((LAYOUT, layout), (REASONS, reasons)):
                archive.writestr(ZipInfo(name), json.dumps(content), ZIP_DEFLATED)
            for name, member in UNREVIEWED.items():
                archive.writestr(ZipInfo(member), (scan / name).read_bytes(), ZIP_DEFLATED)
            for name, jpeg in _blocks(Image.fromarray(self.grey), levels):
                archive.writestr(ZipInfo(f"{name}.jpg"), jpeg)


def report_blocks(archive: ZipFile, features: Iterable[Feature]) -> dict[str, bytes]:
    """The whole scene reduced, and every pixel around the first of `features`."""
    layout = json.loads(archive.read(LAYOUT))
    held = [name.removesuffix(".jpg") for name in archive.namelist() if name.endswith(".jpg")]
    finest = math.ceil(math.log(layout["height"] * layout["width"] / _OVERVIEW_PIXELS, 4))
    rows, columns = np.array(layout["rows"]), np.array(layout["columns"])
    grid = Grid.of(rows, columns, *np.reshape([layout["lon"], layout["lat"]], (2, len(rows), len(columns))))
    detail: set[str] = set()
    for feature in features if finest > 0 else ():
        points = shapely.get_coordinates(shapely.geometry.shape(feature["geometry"]))
        pixels = np.nan_to_num(np.column_stack(grid.locate(*points[:: len(points) // 50 + 1].T)))
        for margin in product((-_MARGIN_PX, _MARGIN_PX), repeat=2):
            detail |= {f"0/{row}_{column}" for row, column in (pixels + margin).astype(int) // BLOCK_PX}
        if len(detail) >= _DETAIL_BLOCKS:
            break
    wanted = (name for name in held if name in detail or int(name.split("/")[0]) >= finest)
    return {name: archive.read(f"{name}.jpg") for name in wanted}


def _blocks(image: Image.Image, levels: int) -> Iterator[tuple[str, bytes]]:
    for level in range(levels):
        for top, left in product(range(0, image.height, BLOCK_PX), range(0, image.width, BLOCK_PX)):
            box = (left, top, min(left + BLOCK_PX, image.width), min(top + BLOCK_PX, image.height))
            image.crop(box).save(jpeg := io.BytesIO(), "jpeg", quality=90)
            yield f"{level}/{top // BLOCK_PX}_{left // BLOCK_PX}", jpeg.getvalue()
        image = image.reduce(2)
