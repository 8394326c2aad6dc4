"""Which variables of a dataset are the wind at 10 m, under the names that providers give them."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from seaglint.errors import SeaglintError
from seaglint.readers.formats.cf.grid import images_of

if TYPE_CHECKING:
    from xarray import Dataset, Variable

_TEN_METRES = "10 m"
_REMEDY = "Download the u and v wind at 10 m, such as ERA5's."
# These match a name's letters alone, so that u10, 10u, U10M and UGRD_10maboveground are all eastward.
_COMPONENT = "m?(wind|wnd)?({})(component|comp|cmp)?(of)?(wind|wnd|grd|as|a)?(speed)?"
_LEVEL = "(at)?(m|n|mb|hpa|prs|isobaric|surface|(m|height)aboveground)?"
_NAMES = {
    "u": re.compile(_COMPONENT.format("u|x(?=.)|eastward|zonal|ewd") + _LEVEL),
    "v": re.compile(_COMPONENT.format("v|y(?=.)|northward|meridional|nwd") + _LEVEL),
    "speed": re.compile(f"m?(si|ws|ff|wspd|wndspd|sfcwind|wind|(wind)?speed){_LEVEL}"),
}
_STANDARD_NAMES = {
    **dict.fromkeys(("eastward_wind", "x_wind", "grid_eastward_wind"), "u"),
    **dict.fromkeys(("northward_wind", "y_wind", "grid_northward_wind"), "v"),
    "wind_speed": "speed",
}
_OTHER_QUANTITY = re.compile(r"gust|stress|current|sea_water|sea_ice|bias|error|deviation|maximum")
_GRIB_LEVEL_CODE = re.compile(r"(_p\d+)?_l\d+(_.*)?$")
_HEIGHT_IN_TEXT = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)[ _-]?(m|met(?:er|re)s?|hpa|mb|millibars?)(?![a-z/])")
_ALOFT = re.compile(r"isobaric|prs$|pressure[ _]?level|sigma|hybrid|model[ _]?level|tropopause")
_VERTICAL = re.compile(r"height|altitude|^alt$|^z$|lev|^lv_|isobaric|pressure|hybrid|sigma")
_PRESSURE_UNITS = ("pa", "hpa", "mb", "mbar", "millibar", "millibars")
_PER = r"(/|per|(?=.*-1$))"
_UNITS_MS = {
    rf"(m|met(er|re)s?){_PER}(s|sec|seconds?)(-1)?|mps|ms": 1.0,
    r"knots?|kts?|kn": 1852 / 3600,
    rf"(km|kilomet(er|re)s?){_PER}(h|hr|hours?)(-1)?|kph|kmh": 1 / 3.6,
    rf"(mi|miles?){_PER}(h|hr|hours?)(-1)?|mph": 0.44704,
    rf"cm{_PER}(s|sec)(-1)?": 0.01,
}


@dataclass(frozen=True)
class Component:
    values: "Variable"
    """Not yet read."""
    unit_ms: float
    """One of its units, in metres a second."""


@dataclass(frozen=True)
class _Candidate:
    name: str
    role: str
    """u, v or speed."""
    values: "Variable"
    level: str
    """Such as "10 m" or "850 hPa". It is empty if the file does not say."""
    rank: tuple[bool, ...]
    """The lowest is preferred."""


def wind_at_10_m(dataset: "Dataset") -> list[Component]:
    """The two components of the wind, or else its speed. A wind that states no level is taken as at 10 m."""
    found = [candidate for name in images_of(dataset) if (candidate := _candidate(dataset, name))]
    for level in (_TEN_METRES, ""):
        for roles in (("u", "v"), ("speed",)):
            groups = [[wind for wind in found if (wind.role, wind.level) == (role, level)] for role in roles]
            if all(groups):
                chosen = [_best(group) for group in groups]
                if chosen[0].values.sizes != chosen[-1].values.sizes:
                    raise SeaglintError(f"{chosen[0].name} and {chosen[-1].name} differ in grid. {_REMEDY}")
                return [Component(wind.values, unit_ms(wind.values)) for wind in chosen]
    held = ", ".join(map(str, dataset.data_vars))[:200] or "coordinates"
    if lone := [wind for wind in found if wind.level in (_TEN_METRES, "")]:
        raise SeaglintError(f"it has no {'v10' if lone[0].role == 'u' else 'u10'}, only {held}. {_REMEDY}")
    if found:
        levels = " and ".join(dict.fromkeys(wind.level for wind in found))[:200]
        raise SeaglintError(f"its wind is at {levels}, and not at 10 m. {_REMEDY}")
    raise SeaglintError(f"it has no u10 and v10 and no wind speed, only {held}. {_REMEDY}")


def _candidate(dataset: "Dataset", key: Hashable) -> _Candidate | None:
    values = dataset.variables[key]
    name = _GRIB_LEVEL_CODE.sub("", str(key).lower())
    letters = re.sub("[^a-z]", "", name)
    standard_name = str(values.attrs.get("standard_name", ""))
    keys = ("long_name", "description", "level", "level_desc", "level_type", "GRIB_typeOfLevel")
    described = " ".join(str(values.attrs.get(key, "")) for key in keys).lower()
    by_name = next((role for role, pattern in _NAMES.items() if pattern.fullmatch(letters)), None)
    role = by_name or _STANDARD_NAMES.get(standard_name)
    if role is None or _OTHER_QUANTITY.search(f"{name} {standard_name} {described}"):
        return None
    level = _level_in(name)
    if not level and by_name and (number := re.search(r"\d+", name)):
        level = f"{int(number[0])} {'m' if int(number[0]) <= 200 else 'hPa'}"
    level = level or _level_in(described)
    values, level = _by_coordinates(dataset, values, level)
    is_neutral = letters.endswith("n") or "neutral" in described
    return _Candidate(str(key), role, values, level, (by_name is None, is_neutral))


def _level_in(text: str) -> str:
    if height := _HEIGHT_IN_TEXT.search(text.replace("maboveground", "m")):
        return f"{float(height[1]):g} {'hPa' if height[2] in _PRESSURE_UNITS else 'm'}"
    return "a pressure or model level" if _ALOFT.search(text) else ""


def _by_coordinates(dataset: "Dataset", values: "Variable", named_level: str) -> tuple["Variable", str]:
    """The variable at 10 m if it has several heights, and its level. Its coordinates outrank its name."""
    for dim in values.dims:
        if levels := _levels(dataset, dim):
            if _TEN_METRES in levels:
                return values.isel({dim: levels.index(_TEN_METRES)}), _TEN_METRES
            return values, ", ".join(levels)
    listed = str(values.encoding.get("coordinates", "")).split()
    scalars = [name for name in listed if name in dataset.variables and not dataset.variables[name].ndim]
    levels = list(dict.fromkeys(level for name in scalars for level in _levels(dataset, name)))
    # xarray lists every scalar coordinate with every variable, so in a merged file it may be another's.
    is_merged = len(images_of(dataset, values.dims)) > 2
    if not levels or (named_level and (is_merged or named_level in levels)):
        return values, named_level
    return values, " or ".join(levels)


def _levels(dataset: "Dataset", name: Hashable) -> list[str]:
    """The levels of a vertical coordinate, in words. Any other coordinate has none."""
    axis = dataset.variables.get(name)
    if axis is None or axis.dtype.kind not in "iuf" or axis.ndim > 1:
        return []
    units = str(axis.attrs.get("units", "")).lower()
    called = f"{name} {axis.attrs.get('standard_name', '')} {axis.attrs.get('long_name', '')}".lower()
    is_vertical = "positive" in axis.attrs or axis.attrs.get("axis") == "Z" or units in _PRESSURE_UNITS
    if not (is_vertical or _VERTICAL.search(str(name).lower()) or _VERTICAL.search(called)):
        return []
    numbers = np.ravel(axis.values).astype(float)
    if units in _PRESSURE_UNITS or re.search("isobaric|pressure|plev", called):
        return [f"{number / (100 if units == 'pa' else 1):g} hPa" for number in numbers]
    if not numbers.any():  # A lone level of 0 stands for the surface.
        return []
    if re.fullmatch(r"m|met(er|re)s?", units) or (not units and re.search("height|alt|zlev", called)):
        return [f"{number:g} m" for number in numbers]
    return [f"level {number:g}" for number in numbers]


def _best(candidates: list[_Candidate]) -> _Candidate:
    first, *others = sorted(candidates, key=lambda wind: wind.rank)
    if others and others[0].rank == first.rank:
        raise SeaglintError(f"both {first.name} and {others[0].name} could be its wind at 10 m. Keep one.")
    return first


def unit_ms(values: "Variable") -> float:
    units = str(values.attrs.get("units") or "m/s")
    plain = re.sub(r"[\s_.*^{}()·]", "", units.lower().replace("⁻¹", "-1").replace("−", "-"))
    for pattern, metres_a_second in _UNITS_MS.items():
        if re.fullmatch(pattern, plain):
            return metres_a_second
    raise SeaglintError(f'its speeds are in "{units}". Convert them to m/s.')
