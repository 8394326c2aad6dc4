"""Open a dataset with GDAL only in ways that stay on this machine: some formats are pointers to servers."""

import os
import threading
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.readers.formats.side_files import side_files
from seaglint.readers.limits import MAX_XML_BYTES, declares_entities
from seaglint.readers.raster import DAMAGED

DRIVERS = (
    *("GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "GIF", "NITF", "netCDF", "HDF5", "HDF5Image"),
    *("ENVI", "EHdr", "HFA", "GPKG", "PCIDSK", "AAIGrid", "SAGA", "RST", "RRASTER", "GSBG", "GS7BG", "GSAG"),
    *("ISCE", "ROI_PAC", "SAR_CEOS", "ESAT", "GRIB", "XYZ"),
)
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SETTINGS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    # Side files are looked for by name, since listing a folder of chips for each of them is slow.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    # The faster whole-image path does not report a file that was cut short.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
}
_ALONE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}
_DEEPEST_VRT = 4
_NOT_PLAIN = "only a plain VRT of local raster files is read. Save it as a GeoTIFF."
_POINTS_ELSEWHERE = "its metadata points at another dataset for overviews. Save it as a plain GeoTIFF."
# Warning filters belong to the process, so only one thread at a time may change them.
_filtering = threading.Lock()


@contextmanager
def open_dataset(name: str, *drivers: str, alone: bool = False, opener: Any = None) -> Iterator[Any]:
    """Open with these drivers only, and `alone` without side files. GDAL's errors become one line.

    An `opener` gives a file object for `name`, through which GDAL then reads. It takes one driver.
    """
    import rasterio
    from rasterio._err import CPLE_BaseError
    from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

    dataset = None
    try:
        with rasterio.Env(**_SETTINGS | (_ALONE if alone else {})):
            with _filtering, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                if opener:
                    dataset = rasterio.open(name, driver=drivers[0], opener=opener)
                else:
                    dataset = rasterio.io.DatasetReader(name, driver=list(drivers))
            with dataset:
                # GDAL would open this with any driver as soon as it is asked for a mask.
                if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
                    raise SeaglintError(_POINTS_ELSEWHERE)
                yield dataset
    except UnicodeEncodeError as error:
        raise SeaglintError("the file's name is not valid Unicode. Rename it.") from error
    except (RasterioError, CPLE_BaseError, CRSError, UnicodeDecodeError) as error:
        unknown = "not a readable image or Sentinel-1 product. Give a GeoTIFF, PNG, JPEG or GRD."
        raise SeaglintError(unknown if dataset is None and len(drivers) > 1 else DAMAGED) from error


@contextmanager
def open_local(path: Path, *drivers: str, depth: int = 0) -> Iterator[tuple[Any, list[Path]]]:
    """The dataset and a VRT's sources. A VRT is opened once they have all proved to be local rasters."""
    with path.open("rb") as file:
        is_vrt = not drivers and b"<VRTDataset" in file.read(1024)
    sources = _checked_sources(path, depth) if is_vrt else []
    plain = _has_plain_side_files(path)
    if depth and not plain:
        raise SeaglintError(_NOT_PLAIN)
    with open_dataset(
        str(path.absolute()), *(["VRT"] if is_vrt else drivers or DRIVERS), alone=not plain
    ) as dataset:
        yield dataset, sources


def _has_plain_side_files(path: Path) -> bool:
    """GDAL opens a .msk or .ovr with any driver, and theirs in turn."""
    for name in (f"{path}.{ending}" for ending in ("msk", "ovr", "MSK", "OVR")):
        if os.path.isfile(name):  # noqa: PTH113
            try:
                with open_local(Path(name), "GTiff", depth=1):
                    continue
            except SeaglintError:
                return False
    return True


def _checked_sources(path: Path, depth: int) -> list[Path]:
    refusal = SeaglintError(_NOT_PLAIN)
    if depth > _DEEPEST_VRT or path.stat().st_size > MAX_XML_BYTES or declares_entities(path.read_bytes()):
        raise refusal
    try:
        root = ET.parse(path).getroot()
    except (ET.ParseError, ValueError, LookupError) as error:
        raise refusal from error
    sources: dict[Path, None] = {}
    for node in root.iter():
        # GDAL ignores case, and takes an attribute for a child of the same name.
        attributes = {name.lower(): value for name, value in node.attrib.items()}
        if {"subclass", "sourcefilename"} & attributes.keys():
            raise refusal
        if node.tag.lower().endswith("sourcefilename"):
            name, beside = node.text or "", attributes.get("relativetovrt", "0") != "0"
            if "://" in name:
                raise refusal
            sources[path.parent / name if beside else Path(name)] = None
    files = []
    for source in sources:
        if not source.is_file():
            raise refusal
        with open_local(source, depth=depth + 1) as (dataset, deeper):
            files += [source, *deeper, *side_files(source), *headers(dataset)]
    return files


def headers(dataset: Any) -> list[Path]:
    """The other files of a format that has several, such as ENVI's .hdr."""
    if dataset.driver in ("GTiff", "VRT", "PNG", "JPEG"):
        return []
    return [Path(name) for name in dataset.files[1:] if not name.endswith((".aux.xml", ".ovr"))]
