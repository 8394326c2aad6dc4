"""Bands, no-data and position of a TIFF (or a 16-bit colour PNG), through GDAL."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform

from seaglint.errors import SeaglintError
from seaglint.readers.stack import COLOURS, MAX_PIXELS, MAX_SAMPLES, PICTURE_BANDS, Stack, refuse_oversize

# Most chips have no place. The filter is global because `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

_GDAL = {
    # Files beside the chip (.msk, .ovr, .aux.xml) can point anywhere, a server included.
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    # The faster whole-image path does not report a file that was cut short.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
}
NEAREST_GCPS = 48


@contextmanager
def open_raster(path: Path, driver: str, damaged: str) -> Iterator[Stack]:
    """The file's bands, read by `driver` alone. Any failure to decode raises with the message `damaged`."""
    try:
        with rasterio.Env(**_GDAL), rasterio.open(path.absolute(), driver=driver) as dataset:
            refuse_oversize(dataset.height, dataset.width, dataset.count)
            # A tile is decoded whole, however little of it the image fills.
            down, across = dataset.block_shapes[0]
            if down * across > MAX_PIXELS or down * across * dataset.count > MAX_SAMPLES:
                raise SeaglintError(
                    f"its tiles of {across} x {down} pixels are over the limit for a chip. "
                    "Export it with smaller tiles."
                )
            yield _stack(dataset)
    except UnicodeEncodeError as error:
        raise SeaglintError("the file's name is not valid Unicode. Rename it.") from error
    except (RasterioError, CPLE_BaseError, CRSError, UnicodeDecodeError) as error:
        raise SeaglintError(damaged) from error


def _stack(dataset: Any) -> Stack:
    lon, lat = _centre(dataset)
    roles = [role.name for role in dataset.colorinterp]
    if roles[0] == "palette":
        indices = dataset.read(1, masked=True)
        palette = np.array(list(dataset.colormap(1).values()), np.uint8).T
        mask = np.ma.getmask(indices)
        return Stack(
            PICTURE_BANDS[4],
            lambda band: np.ma.masked_array(palette[band].take(indices.data, mode="clip"), mask),
            lon=lon,
            lat=lat,
        )

    @cache
    def read(band: int) -> NDArray[Any]:
        pixels: NDArray[Any] = dataset.read(band + 1, masked=True)
        return pixels

    names, units = [], []
    shared = _lower(dataset.tags())
    for band, role in enumerate(roles):
        tags = _lower(dataset.tags(band + 1))
        # Writers mark any three float bands as RGB, though they hold polarisations.
        pictorial = role in (*COLOURS, "alpha") and dataset.dtypes[band].startswith("uint")
        name = dataset.descriptions[band] or tags.get("polarization") or tags.get("polarisation")
        names.append(name or (role if pictorial else ""))
        stated = {**shared, **tags}
        units.append(dataset.units[band] or stated.get("units") or stated.get("unit") or "")
    return Stack(names, read, units, list(zip(dataset.scales, dataset.offsets, strict=True)), lon, lat)


def _lower(tags: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in tags.items()}


def _centre(dataset: Any) -> tuple[float, float] | tuple[None, None]:
    """Longitude and latitude of the image's centre. A place that cannot be worked out is no fault."""
    column, row = dataset.width / 2, dataset.height / 2
    try:
        gcps, gcp_crs = dataset.gcps
        if dataset.crs and not dataset.transform.is_identity:
            x, y = dataset.xy(row, column, offset="ul")
            (lon,), (lat,) = transform(dataset.crs, "EPSG:4326", [x], [y])
        elif gcp_crs and len(gcps) >= 3:
            places = transform(gcp_crs, "EPSG:4326", [p.x for p in gcps], [p.y for p in gcps])
            lon, lat = _interpolate(np.array([(p.col - column, p.row - row) for p in gcps]), *places)
        else:
            return None, None
    except (RasterioError, CPLE_BaseError, CRSError, np.linalg.LinAlgError):
        return None, None
    if not (np.isfinite(lon) and abs(lat) <= 90):
        return None, None
    return float((lon + 180) % 360 - 180), float(lat)


def _interpolate(offsets: NDArray[np.float64], lons: list[float], lats: list[float]) -> tuple[float, float]:
    """The place at offset 0, by a local fit to unit vectors, which holds across 180° and near the poles."""
    lon, lat = np.radians(lons), np.radians(lats)
    vectors = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    distance = np.hypot(*offsets.T)
    near = np.argsort(distance)[:NEAREST_GCPS]
    weight = 1 / (distance[near, None] + 1) ** 2
    design = np.column_stack([np.ones(len(near)), offsets[near]])
    x, y, z = np.linalg.lstsq(design * weight, vectors[near] * weight)[0][0]
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))
