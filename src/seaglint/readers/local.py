"""Open a raster only in ways that stay on this machine: some of GDAL's formats are pointers to servers."""

import warnings
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from seaglint.errors import SeaglintError
from seaglint.readers.limits import MAX_XML_BYTES, declares_entities

DRIVERS = (
    *("GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "GIF", "NITF", "netCDF", "HDF5", "HDF5Image"),
    *("ENVI", "EHdr", "HFA", "GPKG", "PCIDSK", "AAIGrid", "SAGA", "RST", "RRASTER", "GSBG", "GS7BG", "GSAG"),
    *("ISCE", "ROI_PAC", "SAR_CEOS", "ESAT", "GRIB", "XYZ"),
)
_DEEPEST_VRT = 4


def open_dataset(name: str, *drivers: str) -> Any:
    """Open with these drivers only. A product's TIFF needs no georeferencing, so its lack is no warning."""
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), rasterio.Env():
        return DatasetReader(name, driver=list(drivers))


def open_local(path: Path, depth: int = 0) -> Any:
    """The open dataset. A VRT is opened once all its sources have proved to be local rasters."""
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise SeaglintError("the file is empty. Download or export it again.")
    is_vrt = b"<VRTDataset" in head
    if is_vrt:
        _check_sources(path, depth)
    try:
        return open_dataset(str(path.absolute()), *(["VRT"] if is_vrt else DRIVERS))
    except RasterioError as error:
        raise SeaglintError(
            "not a Sentinel-1 product or a readable raster. Give a GRD zip or folder, or a GeoTIFF."
        ) from error


def _check_sources(path: Path, depth: int) -> None:
    refusal = SeaglintError("only a plain VRT of local raster files is read. Save it as a GeoTIFF.")
    if depth > _DEEPEST_VRT or path.stat().st_size > MAX_XML_BYTES or declares_entities(path.read_bytes()):
        raise refusal
    try:
        root = ET.parse(path).getroot()
    except (ET.ParseError, ValueError, LookupError) as error:
        raise refusal from error
    sources = set()
    for node in root.iter():
        # GDAL ignores case, and takes an attribute for a child of the same name.
        attributes = {name.lower(): value for name, value in node.attrib.items()}
        if {"subclass", "sourcefilename"} & attributes.keys():
            raise refusal
        if node.tag.lower().endswith("sourcefilename"):
            name, beside = node.text or "", attributes.get("relativetovrt", "0") != "0"
            if "://" in name:
                raise refusal
            sources.add(path.parent / name if beside else Path(name))
    for source in sources:
        if not source.is_file():
            raise refusal
        open_local(source, depth + 1).close()
