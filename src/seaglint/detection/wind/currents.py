"""The surface current, from an ocean model's netCDF file."""

import re
from typing import TYPE_CHECKING

import numpy as np

from seaglint.detection.wind.netcdf import Quantity, VelocityFile
from seaglint.detection.wind.netcdf_variables import Component, unit_ms
from seaglint.errors import SeaglintError
from seaglint.readers.formats.cf.grid import images_of

if TYPE_CHECKING:
    from xarray import Dataset

_NAMES = "{0}(o|total|oce|cur|curr|current|vel|eastward|northward)?|(water|ss|surf|cur){0}|{1}ct|{0}gos"
_STANDARD_NAME = "(surface_)?(geostrophic_)?{}ward_sea_water_velocity|surface_sea_water_{}_velocity"
_VERTICAL = re.compile(r"depth|^z|lev|elevation|s_rho", re.IGNORECASE)


def surface_current(dataset: "Dataset") -> list[Component]:
    """Its eastward and northward part, at the level nearest to the surface."""
    components = []
    for letter, code, way, axis in ("u", "ew", "east", "x"), ("v", "ns", "north", "y"):
        names = [
            name
            for name in images_of(dataset)
            if re.fullmatch(_NAMES.format(letter, code), re.sub("[^a-z0-9]", "", str(name).lower()))
            or re.fullmatch(_STANDARD_NAME.format(way, axis), str(dataset[name].attrs.get("standard_name")))
        ]
        if not names:
            held = ", ".join(map(str, dataset.data_vars))[:200]
            raise SeaglintError(
                f"it has no uo and vo, only {held}. Download the surface current's two parts."
            )
        values = dataset.variables[min(names, key=lambda name: "total" not in str(name))]
        levels = [dim for dim in values.dims if _VERTICAL.search(str(dim))]
        top = {dim: int(np.abs(dataset[dim].values).argmin()) for dim in levels}
        components.append(Component(values.isel(top), unit_ms(values)))
    return components


class CurrentFile(VelocityFile):
    quantity = Quantity("--currents", "current", surface_current, longest_step_h=24, nearest_h=24)
