"""occurrence.nc, by the CF conventions. Only the chunks that hold anything are ever in memory or on disk."""

from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS

from seaglint.summaries.grid import Window
from seaglint.summaries.occurrence import Occurrence
from seaglint.summaries.periods import OVER_YEARS

_CHUNK = 256
_EPOCH = date(1970, 1, 1)
_VARIABLES = {
    "observed": ("i4", 0, "passes in which the class could have been seen in the cell"),
    "present": ("i4", 0, "passes in which the class was found in the cell"),
    "frequency": ("f4", np.nan, "present over observed"),
}


def write_occurrence(path: Path, occurrence: Occurrence, window: Window) -> None:
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        title, source = "Occurrence of sea surface phenomena in SAR scenes", f"Seaglint {version('seaglint')}"
        file.setncatts({"Conventions": "CF-1.11", "title": title, "source": source})
        _write_coordinates(file, occurrence, window)
        chunks = (1, 1, min(_CHUNK, len(window.rows)), min(_CHUNK, len(window.columns)))
        for name, (kind, fill, meaning) in _VARIABLES.items():
            variable = file.createVariable(
                name, kind, ("time", "label", "lat", "lon"), "zlib", chunksizes=chunks, fill_value=fill
            )
            variable.setncatts({"long_name": meaning, "units": "1", "grid_mapping": "crs"})
            variable.set_var_chunk_cache(2**20)
        for time, period in enumerate(occurrence.periods.values()):
            for label, key in enumerate(occurrence.labels):
                cells, observed = period.observed[key].totals()
                present = period.present[key].at(cells)
                for name, values in zip(_VARIABLES, (observed, present, present / observed), strict=True):
                    _write_cells(file[name], (time, label), *window.index(cells), values)
        # Chunks that were never written still read as 0, which is a count and not a missing value.
        for name in "observed", "present":
            file[name].delncattr("_FillValue")


def _write_coordinates(file: Any, occurrence: Occurrence, window: Window) -> None:
    def add(name: str, standard_name: str, axis: str, units: str, values: Any, bounds: Any) -> None:
        file.createDimension(name, len(values))
        file.createVariable(name, "f8", (name,))[:] = values
        file.createVariable(f"{name}_bounds", "f8", (name, "bound"))[:] = bounds
        file[name].setncatts(
            {"bounds": f"{name}_bounds", "standard_name": standard_name, "axis": axis, "units": units}
        )

    file.createDimension("bound", 2)
    days = np.array(
        [[(day - _EPOCH).days for day in (one.start, one.end)] for one in occurrence.periods.values()]
    )
    add("time", "time", "T", f"days since {_EPOCH}", _times(occurrence), days)
    if occurrence.by in OVER_YEARS:
        file["time"].renameAttribute("bounds", "climatology")
    file.createVariable("period", str, ("time",))[:] = np.array(list(occurrence.periods), object)
    file["period"].long_name = "the name of the period"
    file["time"].calendar = "standard"
    file.createDimension("label", len(occurrence.labels))
    file.createVariable("label", str, ("label",))[:] = np.array(list(occurrence.labels.values()), object)
    file["label"].long_name = "class"
    grid = window.grid
    lat = ((np.array(window.rows)[:, None] - grid.equator + (0, 1)) * grid.degrees).round(9)
    lon = ((np.array(window.columns)[:, None] + (0, 1)) * grid.degrees).round(9)
    add("lat", "latitude", "Y", "degrees_north", lat.mean(1).round(9), lat.clip(-90, 90))
    add("lon", "longitude", "X", "degrees_east", lon.mean(1).round(9), lon)
    file.createVariable("crs", "i4").setncatts(CRS(4326).to_cf())
    # So that xarray does not take them for data, and try to sum them.
    file.coordinates = "period time_bounds lat_bounds lon_bounds crs"


def _times(occurrence: Occurrence) -> list[int]:
    """When each period starts. Those that pool many years are dated in the first, so as to be in order."""
    starts = [period.start for period in occurrence.periods.values()]
    if occurrence.by in OVER_YEARS:
        winter = [occurrence.by == "season" and start.month == 12 for start in starts]
        year = min(start.year + early for start, early in zip(starts, winter, strict=True))
        starts = [start.replace(year=year - early) for start, early in zip(starts, winter, strict=True)]
    return [(start - _EPOCH).days for start in starts]


def _write_cells(variable: Any, layer: tuple[int, int], rows: Any, columns: Any, values: Any) -> None:
    height, width = variable.shape[-2:]
    chunks = rows // _CHUNK * width + columns // _CHUNK
    order = np.argsort(chunks)
    for own in np.split(order, np.flatnonzero(np.diff(chunks[order])) + 1) if order.size else ():
        top, left = rows[own[0]] // _CHUNK * _CHUNK, columns[own[0]] // _CHUNK * _CHUNK
        chunk = np.full((min(_CHUNK, height - top), min(_CHUNK, width - left)), variable._FillValue)
        chunk[rows[own] - top, columns[own] - left] = values[own]
        variable[(*layer, slice(top, top + len(chunk)), slice(left, left + chunk.shape[1]))] = chunk
