"""The wind at 10 m, or another field of velocities, from a model's or a scatterometer's netCDF file."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from seaglint.detection.wind.netcdf_grid import AxesGrid, WindGrid, wind_grid
from seaglint.detection.wind.netcdf_times import steps_around, valid_times
from seaglint.detection.wind.netcdf_variables import Component, wind_at_10_m
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import PathLike
from seaglint.readers.dates import is_day
from seaglint.readers.formats.cf.missing import floats_of
from seaglint.readers.formats.cf.netcdf import SIGNATURES, open_netcdf
from seaglint.readers.geolocation import Floats
from seaglint.readers.zips import read_member, zip_entries

if TYPE_CHECKING:
    from xarray import Dataset, Variable

_ALTERNATIVES = {"expver", "number", "member", "members", "realization", "ens", "ensemble", "ensemble_member"}
"""ERA5's final and preliminary releases, of which each hour fills one, and an ensemble's members."""
_HIGHEST_MS = 95
"""No wind at 10 m reaches this. A higher value is a fill that the file does not declare, such as -9999."""
_MOST_UNZIPPED_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Quantity:
    """A field of velocities, and how far apart in time a file may hold it."""

    option: str
    name: str
    components: Callable[["Dataset"], list[Component]]
    longest_step_h: float
    nearest_h: float


@dataclass(frozen=True)
class VelocityFile:
    path: Path
    quantity: ClassVar[Quantity]

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Refuse a file that no scene could use."""
        with _read_fields(Path(path), cls.quantity):
            return cls(Path(path))

    def vectors_ms(self, lon: float, lat: float, moments: Any) -> Any:
        """East plus i times north, at one place.

        The file must hold the first moment. From the first that it lacks, the one before goes on.
        """
        with self._field_nearest(moments[0]) as field:
            vectors = [field.vector_ms(lon, lat, moments[0])]
            with suppress(SeaglintError):
                for moment in moments[1:]:
                    vectors.append(field.vector_ms(lon, lat, moment))
        return np.pad(vectors, (0, len(moments) - len(vectors)), "edge")

    @contextmanager
    def _field_nearest(self, moment: np.datetime64) -> Iterator["_GriddedField"]:
        """An error in using it names the option and the file."""
        with _read_fields(self.path, self.quantity) as fields:
            try:
                yield min(fields, key=lambda field: np.nanmin(np.abs(field.times.values - moment)))
            except SeaglintError as error:
                raise SeaglintError(f"{self.quantity.option} {self.path}: {error}") from error


class WindFile(VelocityFile):
    quantity = Quantity("--wind", "wind", wind_at_10_m, longest_step_h=6, nearest_h=1.5)

    def speed_ms(self, lon: Floats, lat: Floats, time: str | None) -> Floats:
        """The speed at each place, linear in place and time. It is NaN where the file has gaps."""
        if time is None:
            raise SeaglintError(f"--wind {self.path}: the scene's time is not known. Give it with --time.")
        if is_day(time):
            raise SeaglintError(
                f"--wind {self.path}: only the scene's day is known, and the wind changes by the hour. "
                f"Give the time of the pass in UTC, as --time {time}THH:MM, or leave out --wind."
            )
        moment = np.datetime64(time.removesuffix("Z"))
        with self._field_nearest(moment) as field:
            return field.speed_ms(lon, lat, moment)


@dataclass(frozen=True)
class _GriddedField:
    """The velocities of one open dataset. Only the part around a scene is ever read."""

    quantity: Quantity
    components: list[Component]
    grid: WindGrid
    times: "Variable"

    @classmethod
    def of(cls, dataset: "Dataset", quantity: Quantity) -> Self:
        components = quantity.components(dataset)
        values = components[0].values
        grid = wind_grid(dataset, values)
        times = valid_times(dataset, [dim for dim in values.dims if dim not in grid.dims])
        for dim, size in values.sizes.items():
            if size > 1 and dim not in (*grid.dims, *times.dims) and str(dim).lower() not in _ALTERNATIVES:
                raise SeaglintError(f'its {quantity.name} has several values along "{dim}". Keep only one.')
        return cls(quantity, components, grid, times)

    def speed_ms(self, lon: Floats, lat: Floats, moment: np.datetime64) -> Floats:
        return self._at(lon, lat, moment, None)

    def vector_ms(self, lon: float, lat: float, moment: np.datetime64) -> complex:
        if len(self.components) < 2:
            raise SeaglintError("it holds only a speed, and drift needs a direction. Download u and v.")
        stated = str(self.components[0].values.attrs.get("standard_name"))
        is_plain = isinstance(self.grid, AxesGrid) and (not self.grid.crs or self.grid.crs.is_geographic)
        if not (is_plain or ("eastward" in stated and "grid" not in stated)):
            raise SeaglintError("its u and v may follow its grid. Turn them to eastward and northward.")
        east, north = (self._at(np.array([lon]), np.array([lat]), moment, part)[0] for part in (0, 1))
        return complex(east, north)

    def _at(self, lon: Floats, lat: Floats, moment: np.datetime64, part: int | None) -> Floats:
        """One component, or with None the speed."""
        from scipy.ndimage import map_coordinates

        nodes, positions = self.grid.locate(lon, lat)
        steps = steps_around(self.times, moment, self.quantity.longest_step_h, self.quantity.nearest_h)
        speed = sum(weight * self._read({**nodes, **step}, part) for step, weight in steps)
        known = np.isfinite(speed)
        total, weight = (
            map_coordinates(plane, positions, order=1, mode="nearest")
            for plane in (np.where(known, speed, 0.0), known * 1.0)
        )
        if not weight.any():
            raise SeaglintError(
                "it has no values at the scene's place and time: they are missing. Download those hours "
                "again, from a model that covers the sea (ERA5 does, and ERA5-Land does not)."
            )
        return np.asarray(total / np.where(weight > 0, weight, np.nan))

    def _read(self, selection: dict[Hashable, Any], part: int | None) -> Floats:
        """At some nodes and one time, as the mean over any releases or members."""
        parts = []
        for component in self.components:
            window = component.values.isel(selection).compute().transpose(..., *self.grid.dims)
            parts.append(floats_of(window).reshape(-1, *window.shape[-2:]) * component.unit_ms)
        speed = np.hypot(*parts) if len(parts) == 2 else parts[0]
        is_wind = (speed >= 0) & (speed < _HIGHEST_MS)
        return np.asarray(
            np.ma.masked_array(speed if part is None else parts[part], ~is_wind).mean(0).filled(np.nan), float
        )


@contextmanager
def _read_fields(path: Path, quantity: Quantity) -> Iterator[list[_GriddedField]]:
    """That of a netCDF file, or of each such file in a zip."""
    if not path.is_file():
        raise UsageError(f"{quantity.option} {path}: no such file. Check the path.")
    try:
        with ExitStack() as stack:
            try:
                fields = _fields_among(
                    [stack.enter_context(open_netcdf(file)) for file in _files(path, stack)], quantity
                )
            except SeaglintError as error:
                raise UsageError(f"{quantity.option} {path}: {error}") from error
            yield fields
    except (EOFError, OSError, RuntimeError, ValueError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(
            f"{quantity.option} {path}: not a readable netCDF file. Download it as NetCDF, not GRIB."
        ) from error


def _fields_among(datasets: list["Dataset"], quantity: Quantity) -> list[_GriddedField]:
    import xarray

    fields, refusals = [], []
    for dataset in datasets:
        try:
            fields.append(_GriddedField.of(dataset, quantity))
        except SeaglintError as refusal:
            refusals.append(refusal)
    if not fields and len(datasets) > 1:
        # Each component may have a file to itself.
        with suppress(ValueError):
            return [_GriddedField.of(xarray.merge(datasets, compat="override", join="exact"), quantity)]
    if not fields:
        raise refusals[0]
    return fields


def _files(path: Path, stack: ExitStack) -> list[Path]:
    """The file itself, or the netCDF files in it. The Climate Data Store sends zips, also named .nc."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\3\4":
            return [path]
    entries = [entry for entry in zip_entries(path) if read_member(path, entry.filename, 4) in SIGNATURES]
    if not entries:
        raise SeaglintError("the zip holds no netCDF file. Download it as NetCDF and not GRIB.")
    if sum(entry.file_size for entry in entries) > _MOST_UNZIPPED_BYTES:
        raise SeaglintError(f"the zip holds over {_MOST_UNZIPPED_BYTES // 2**30} GB. Unzip it first.")
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    copies = [Path(folder, f"{number}.nc") for number in range(len(entries))]
    with zipfile.ZipFile(path) as archive:
        for entry, copy in zip(entries, copies, strict=True):
            with archive.open(entry) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    return copies
