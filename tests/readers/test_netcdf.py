"""Our reading of a file, against xarray's."""

import numpy as np
import pytest
import xarray as xr

from seaglint.chips.chip import ReadOptions
from seaglint.readers.formats.registry import open_raster

TIMES = np.array(["2024-06-01T08:15:03.123456789", "2024-06-13T08:15:04.5"], "datetime64[ns]")
PACKED = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 3, "_FillValue": -32768}
ROWS, COLUMNS = 600, 40


def stack(lon=None):
    pixels = np.random.default_rng(0).uniform(1, 255, (2, 2, ROWS, COLUMNS)).round(2)
    pixels[..., 5, 7] = np.nan
    coords = {
        "time": TIMES,
        "pol": ["VV", "VH"],
        "lat": np.linspace(40, 40.3, ROWS),
        "lon": np.linspace(10, 10.04, COLUMNS) if lon is None else lon,
    }
    return xr.DataArray(pixels, coords).to_dataset(name="sigma0")


def curvilinear():
    rows, columns = np.indices((ROWS, COLUMNS)) / 1000
    coords = {"lat": (("a", "b"), 40 + rows + columns / 5), "lon": (("a", "b"), 10 + columns - rows / 5)}
    return xr.Dataset({"sigma0": (("a", "b"), stack().sigma0.values[0, 0])}, coords)


def whole(dataset):
    return dataset.fillna(255).round().astype("uint8")


CASES = {
    "times in nanoseconds": (stack(), {}),
    "packed": (stack(), {"encoding": {"sigma0": PACKED}}),
    "a missing_value": (stack(), {"encoding": {"sigma0": {"missing_value": -9.0, "_FillValue": None}}}),
    "compressed": (stack(), {"encoding": {"sigma0": {"zlib": True, "chunksizes": (1, 1, 64, 16)}}}),
    "classic, with labels as characters": (
        stack().assign_coords(time=TIMES.astype("datetime64[s]")),
        {"format": "NETCDF3_CLASSIC"},
    ),
    "white bytes": (whole(stack()), {}),
    "unsigned in signed bytes": (
        whole(stack()).map(lambda one: one.astype("int8").assign_attrs(_Unsigned="true")),
        {},
    ),
    "days since year 1": (
        stack().assign_coords(time=TIMES.astype("datetime64[D]")),
        {"encoding": {"time": {"units": "days since 0001-01-01", "dtype": "float64"}}},
    ),
    "bands last": (stack().transpose("lon", "time", "lat", "pol"), {}),
    "across 180°": (stack(np.sort((np.linspace(179.98, 180.02, COLUMNS) + 180) % 360 - 180)), {}),
    "latitude and longitude for each pixel": (curvilinear(), {}),
    "in a group": (stack(), {"group": "science/grids"}),
}


def described(source):
    with open_raster(source, ReadOptions()) as raster:
        return [
            (
                (one.name, one.tags.get("time"), one.epoch, one.dtype.kind),
                one.read(slice(3, ROWS), slice(2, COLUMNS - 1)),
                one.locate()[0].lonlat(np.array([0.5, 200]), np.array([0.5, 30])),
            )
            for one in raster.channels
        ]


@pytest.mark.parametrize("case", CASES)
def test_a_file_reads_as_its_xarray_dataset_does(tmp_path, case):
    dataset, options = CASES[case]
    dataset.to_netcdf(file := tmp_path / "sea.nc", **options)
    ours, theirs = described(file), described(xr.load_dataset(file, group=options.get("group")))
    assert len(ours) == dataset.sigma0.size // (ROWS * COLUMNS)
    for (facts, pixels, place), wanted in zip(ours, theirs, strict=True):
        assert facts == wanted[0]
        np.testing.assert_allclose(pixels, wanted[1], rtol=1e-6)
        np.testing.assert_allclose(place, wanted[2])


def test_rows_and_columns_are_put_north_up_across_180_degrees(tmp_path):
    dataset = CASES["across 180°"][0].isel(time=0, pol=0)
    dataset.to_netcdf(tmp_path / "sea.nc")
    ((_, pixels, (lons, lats)),) = described(tmp_path / "sea.nc")
    wanted = np.roll(dataset.sigma0.values[::-1], COLUMNS // 2, 1)
    np.testing.assert_array_equal(pixels, wanted[3:, 2:-1])
    assert (lons[0], lats[0]) == pytest.approx((179.98, 40.3), abs=1e-4)


def test_sparse_coordinates_give_each_pixel_its_own_place(tmp_path):
    curvilinear().to_netcdf(tmp_path / "sea.nc")
    ((_, _, (lons, lats)),) = described(tmp_path / "sea.nc")
    assert (lons[0], lats[0]) == pytest.approx((10, 40), abs=1e-4)
    assert (lons[1], lats[1]) == pytest.approx((10 + 0.0295 - 0.0399, 40 + 0.1995 + 0.0059), abs=1e-4)
