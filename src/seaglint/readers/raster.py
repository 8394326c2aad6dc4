"""Any georeferenced raster as a scene: choose its band, and work out its units and what else it tells."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.windows import Window

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.band import Band, has_border_noise
from seaglint.readers.bands import choose_band, mask_band, other_component
from seaglint.readers.georeference import georeference
from seaglint.readers.local import DRIVERS, open_dataset, open_local
from seaglint.readers.lut import Table
from seaglint.readers.nodata import SENTINELS, has_value
from seaglint.readers.units import HIGHEST_MEDIAN_POWER, guess_units, to_power
from seaglint.scenes.multilook import DAMAGED, refuse_oversize

_SAMPLE_COLUMNS = 2000


def open_raster(path: Path, read_options: ReadOptions) -> Band:
    try:
        with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), open_local(path) as source:
            if source.count or not source.subdatasets:
                return _describe(source, path, _names(source), read_options)
            # A netCDF file keeps each band as a dataset of its own.
            names = [name.rsplit(":", 1)[-1] for name in source.subdatasets]
            chosen = choose_band(names, read_options.band)
            with open_dataset(source.subdatasets[chosen], *DRIVERS) as part:
                return _describe(
                    part, path, [names[chosen]], ReadOptions(read_options.units, read_options.nodata)
                )
    except RasterioError as error:
        raise SeaglintError(DAMAGED) from error


def _describe(source: Any, path: Path, names: list[str], read_options: ReadOptions) -> Band:
    if not source.count:
        raise SeaglintError("it holds no raster band. Give a GRD zip or folder, or a GeoTIFF.")
    complex_pixels = SeaglintError("its pixels are complex (SLC). Scan the GRD, or export the intensity.")
    if source.dtypes[0].startswith("complex"):
        raise complex_pixels
    refuse_oversize(source)
    grid, spacing = georeference(source)
    index = choose_band(names, read_options.band, lambda index: _sample(source, index + 1, 12))
    if other_component(names, index) is not None:
        raise complex_pixels
    given = [value for value in (source.nodatavals[index], read_options.nodata) if value is not None]
    nodata = (*given, *(SENTINELS if source.dtypes[index][0] != "u" else ()))
    scale, offset = source.scales[index], source.offsets[index]

    values = _valid(_sample(source, index + 1, 12), nodata)
    if values.size < 1000:
        values = _valid(_sample(source, index + 1, 500), nodata)
    if (scale, offset) != (1, 0):
        values = values * np.float32(scale) + np.float32(offset)
    hint = f"{names[index]} {source.units[index] or ''}"
    units = guess_units(values, hint) if read_options.units == "auto" else read_options.units
    level = float(np.median(to_power(values, units))) if values.size else 0
    if units == "db" and level > 1e9:
        raise SeaglintError("its values cannot be dB. If they are scaled dB, undo the scale; or set --units.")

    polarisation = _polarisation(names[index]) or (_polarisation(path.stem) if source.count == 1 else "")
    ipf = re.fullmatch(r"Sentinel-1 IPF (\S+)", source.tags().get("TIFFTAG_SOFTWARE", ""))
    mask = mask_band(names)
    tagged = {MaskFlags.per_dataset, MaskFlags.alpha} & set(source.mask_flag_enums[index])
    return Band(
        source.name,
        source.driver,
        index + 1,
        source.shape,
        grid,
        spacing,
        units,
        {"kind": "raster", "band": index + 1, "band_name": names[index]},
        polarisation,
        _acquired(path),
        calibrated=(units == "db" or values.dtype.kind == "f") and level < HIGHEST_MEDIAN_POWER,
        incidence=_incidence(source, names),
        border_noise=bool(ipf and has_border_noise(ipf[1]) and values.dtype == np.uint16),
        nodata=nodata,
        scale=scale,
        offset=offset,
        masked=bool(tagged),
        mask_index=mask + 1 if mask is not None and mask != index else None,
        unusable=(
            f"its band is {polarisation}, cross-polarised and over the sea mostly noise. Scan VV or HH."
            if polarisation in ("VH", "HV")
            else ""
        ),
    )


def _names(source: Any) -> list[str]:
    return [name or "" for name in source.descriptions]


def _sample(source: Any, number: int, rows: int) -> NDArray[Any]:
    """Whole rows spread down the image: overviews, which average, would hide the speckle."""
    step = max(1, source.width // _SAMPLE_COLUMNS)
    return np.stack(
        [
            source.read(number, window=Window(0, row, source.width, 1))[0, ::step].copy()
            for row in _sample_rows(source, rows).tolist()
        ]
    )


def _sample_rows(source: Any, rows: int) -> NDArray[np.int_]:
    return np.unique(((np.arange(rows) + 0.5) * source.height / rows).astype(int))


def _valid(values: NDArray[Any], nodata: tuple[float, ...]) -> NDArray[Any]:
    kept: NDArray[Any] = values[has_value(values) & (values != 0) & ~np.isin(values, nodata)]
    return kept


def _polarisation(name: str) -> str:
    found = set(re.findall(r"(?<![A-Z])(VV|VH|HH|HV)(?![A-Z])", name.upper()))
    return found.pop() if len(found) == 1 else ""


def _acquired(path: Path) -> str | None:
    """The first time in the file's name or, for a product's own TIFF, in its product's name."""
    product = path.absolute().parents[1].name if path.absolute().parent.name == "measurement" else ""
    found = re.search(r"(?<!\d)\d{8}T\d{6}(?!\d)", f"{path.name} {product}".upper())
    try:
        return f"{datetime.fromisoformat(found[0]).isoformat()}Z" if found else None
    except ValueError:
        return None


def _incidence(source: Any, names: list[str]) -> Table | None:
    """A plane through an incidence band, such as Earth Engine's `angle`. A plane can leave no step."""
    index = next((i for i, name in enumerate(names) if re.search("^angle$|incid", name.lower())), None)
    if index is None:
        return None
    angles = _sample(source, index + 1, 12).astype(float)
    step = max(1, source.width // _SAMPLE_COLUMNS)
    rows, columns = np.meshgrid(_sample_rows(source, 12), np.arange(0, source.width, step), indexing="ij")
    seen = (angles > 10) & (angles < 70)
    terms = np.column_stack([np.ones(seen.sum()), rows[seen], columns[seen]])
    (level, down, across), _, rank, _ = np.linalg.lstsq(terms, angles[seen])
    if rank < 3:
        return None
    lines, pixels = np.linspace(0, source.height, 17), np.array([0.0, source.width])
    return Table(lines, (pixels,) * len(lines), tuple(level + down * n + across * pixels for n in lines))
