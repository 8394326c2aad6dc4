"""classes.tif and visibility.tif: Cloud Optimized GeoTIFFs, with colours and class names."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.io import MemoryFile
from rasterio.transform import Affine

from seaglint.maps.colours import BACKGROUND, DARK, MASKED
from seaglint.maps.north_up import NorthUp
from seaglint.readers.decoding.nodata import eroded

Raster = tuple[NDArray[Any], Any, Any]
"""Codes, with their CRS and transform."""
NO_DATA = "land or no data"


def write_visibility(path: Path, view: NorthUp, cells: NDArray[np.uint8]) -> None:
    legend = ("oil could be seen", "too calm", "too rough")
    _write_tiff(path, on_map(view, cells), legend, (BACKGROUND, DARK, MASKED))


def write_classes(path: Path, raster: Raster, legend: Sequence[str], colours: Sequence[str]) -> None:
    _write_tiff(path, raster, legend, colours)
    _write_names(path.with_name(f"{path.name}.aux.xml"), (NO_DATA, *legend))


def on_map(view: NorthUp, cells: NDArray[Any]) -> Raster:
    # A map pixel overlaps its cell's neighbours, so the cells beside land and no-data are left out.
    codes = view.warp(cells * eroded(view.scene.sea))
    return codes, f"EPSG:{view.epsg}", Affine(view.pixel_m, 0, view.west_m, 0, -view.pixel_m, view.north_m)


def _write_tiff(path: Path, raster: Raster, legend: Sequence[str], colours: Sequence[str]) -> None:
    codes, crs, transform = raster[0].astype(np.min_scalar_type(len(legend))), *raster[1:]
    palette = {code: (*bytes.fromhex(colour[1:]), 255) for code, colour in enumerate(colours, 1)}
    with MemoryFile() as memory:
        with memory.open(
            driver="COG",
            height=codes.shape[0],
            width=codes.shape[1],
            count=1,
            dtype=codes.dtype,
            crs=crs,
            transform=transform,
            nodata=0,
            compress="deflate",
            resampling="nearest",
        ) as tiff:
            tiff.write(codes, 1)
            tiff.write_colormap(1, {0: (0, 0, 0, 0)} | palette)
            tiff.set_band_description(1, "class")
            tiff.update_tags(**{f"CLASS_{code}": name for code, name in enumerate(legend, 1)})
        # Written by Python, which reports a full disk; GDAL only logs it.
        path.write_bytes(memory.read())


def _write_names(path: Path, names: tuple[str, ...]) -> None:
    """A GeoTIFF has no place for a legend's names, so QGIS reads them from this file beside it."""
    root = ET.Element("PAMDataset")
    categories = ET.SubElement(ET.SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
    for name in names:
        ET.SubElement(categories, "Category").text = name
    path.write_bytes(ET.tostring(root, "utf-8"))
