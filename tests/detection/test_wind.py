import numpy as np
import pytest
import xarray
from rasterio.transform import from_origin

from seaglint.detection.wind import WindFile, scene_wind, shows_oil
from seaglint.errors import SeaglintError, UsageError
from seaglint.scenes import cmod5n
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene

NOON = "2024-06-01T12:15:00Z"
HOURS = np.arange("2024-06-01T10", "2024-06-01T15", dtype="datetime64[h]").astype("datetime64[ns]")


@pytest.mark.parametrize(("polarisation", "name"), [("VV", "gmf_cmod5n"), ("HH", "gmf_cmod5n_pr_mouche1")])
def test_sigma0_and_its_inverse_agree_with_xsarsea(polarisation, name):
    model = pytest.importorskip("xsarsea.windspeed").get_model(name)
    for phi in 0, 45, 90, 180:
        incidence, speed = np.meshgrid([19.3, 30.6, 38, 46], [1, 2.7, 7, 13, 20])
        theirs = np.asarray(model(incidence, speed, np.full(speed.shape, float(phi))))
        np.testing.assert_allclose(cmod5n.sigma0(incidence, speed, phi, polarisation), theirs, rtol=1e-4)
        np.testing.assert_allclose(cmod5n.wind_speed(theirs, incidence, polarisation, phi), speed, rtol=0.01)


def test_with_no_direction_the_speed_is_that_of_the_mean_over_all():
    # xsarsea's sigma0 in dB, averaged in power over the directions, at 5 and 10 m/s.
    level_db = np.array([[-4.4, -14.0, -20.1, -22.3], [-2.0, -10.1, -15.1, -16.8]])
    speed = cmod5n.wind_speed(10 ** (level_db / 10), [20, 30, 40, 45], "VV")
    np.testing.assert_allclose(speed, [[5] * 4, [10] * 4], atol=0.12)
    assert np.isnan(cmod5n.wind_speed([0.1, 0.1, np.nan], [10, 70, 30], "VV")).all()


@pytest.fixture
def windy(raster):
    """Reads a scene of 100 m pixels with this wind, from all directions alike."""

    def read(speed, damping=1, band="Sigma0_VV", **profile):
        angle = np.broadcast_to(np.linspace(33, 37, speed.shape[1]), speed.shape)
        power = damping * np.mean([cmod5n.sigma0(angle, speed, phi, band[-2:]) for phi in (30, 90, 150)], 0)
        power *= np.random.default_rng(0).gamma(100, 0.01, speed.shape)
        power /= np.cos(np.radians(angle)) if "Gamma0" in band else 1
        path = raster(np.float32([power, angle]), "sea_20240601T121500.tif", (band, "angle"), **profile)
        return read_scene(path, 12, 224, SceneOptions(land="none"))

    return read


@pytest.mark.parametrize("band", ["Sigma0_VV", "Sigma0_HH", "Gamma0_VV"])
def test_a_scene_tells_its_wind_and_how_much_sea_could_not_show_oil(windy, band):
    scene = windy(np.repeat([1.5, 7, 7, 18], 120)[:, None] * np.ones(300), band=band)
    wind = scene_wind(scene)
    assert wind.source == "CMOD5.N"
    assert wind.around(tuple(np.array(scene.sea.shape)[:, None] // 2)) == pytest.approx(7, abs=0.3)
    assert [scene.area_km2(wind.visibility() == code) for code in (1, 2, 3)] == pytest.approx(
        [720, 360, 360], rel=0.02
    )
    assert [shows_oil(speed) for speed in (1.5, 7, 18, None)] == [False, True, False, True]


def test_a_wide_slick_has_the_wind_of_the_sea_around_it_and_is_no_calm(windy):
    damping = np.ones((300, 300))
    damping[60:240, 60:240] = 0.05
    wind = scene_wind(scene := windy(np.full((300, 300), 6.0), damping))
    slick = np.nonzero(damping[:: scene.cell[0], :: scene.cell[1]] < 1)
    assert wind.around(slick) == pytest.approx(6, abs=0.3)
    assert wind.too_calm.any() and not wind.beneath([slick]).too_calm.any()


def test_the_wind_of_a_scene_with_no_incidence_is_not_known(raster, sea):
    wind = scene_wind(read_scene(raster(sea(150, 150) / 20), 12, 224, SceneOptions(land="none")))
    assert (wind.source, wind.around(tuple(np.array([[30], [30]])))) == ("", None)
    assert (wind.visibility() == 1).all()


def era5(lon=None, lat=None):
    """As the Climate Data Store gives it. At noon and 45° N the speed is 5 + 2 sin(longitude)."""
    lon, lat = (
        np.arange(0, 360, 0.25) if lon is None else lon,
        np.arange(47, 43, -0.25) if lat is None else lat,
    )
    speed = 5 + np.arange(-2, 3.0)[:, None, None] + (lat[:, None] - 45) + 2 * np.sin(np.radians(lon))
    dims, units = ("valid_time", "latitude", "longitude"), {"units": "m s**-1"}
    coordinates = {"valid_time": HOURS, "latitude": lat, "longitude": lon, "number": 0}
    return xarray.Dataset(
        {"u10": (dims, -0.6 * speed, units), "v10": (dims, 0.8 * speed, units)},
        {**coordinates, "expver": ("valid_time", ["0001"] * 5)},
    )


def packed_with_two_releases(file):
    file = file.drop_vars("expver").rename(valid_time="time")
    file = xarray.concat([file.where(file.time <= HOURS[2]), file.where(file.time > HOURS[2])], "expver")
    for name in "u10", "v10":
        file[name].encoding = {
            "dtype": "int16",
            "scale_factor": 1e-3,
            "add_offset": 1.5,
            "_FillValue": -32767,
        }
    return file.assign_coords(expver=[1, 5]).transpose("time", "expver", ...)


def as_a_forecast(file):
    file = file.drop_vars("expver").rename(valid_time="step").assign_coords(step=HOURS - HOURS[0])
    return file.expand_dims(time=HOURS[:1]).assign_coords(valid_time=(("time", "step"), HOURS[None]))


def by_standard_names(file):
    file.u10.attrs["standard_name"], file.v10.attrs["standard_name"] = "eastward_wind", "northward_wind"
    file = file.assign_coords(longitude=(file.longitude + 180) % 360 - 180).sortby(["longitude", "latitude"])
    return file.rename(u10="a", v10="b", longitude="lon", latitude="lat").transpose("lon", "lat", ...)


@pytest.mark.parametrize("saved", [lambda f: f, packed_with_two_releases, as_a_forecast, by_standard_names])
def test_era5_gives_one_wind_however_it_was_saved(tmp_path, saved):
    old = {"format": "NETCDF3_64BIT"} if saved is packed_with_two_releases else {}
    saved(era5()).to_netcdf(tmp_path / "wind.nc", **old)
    for lon in [-30.1, -29], [-0.1, 0.1], [179.9, -179.9]:
        speed = WindFile.open(tmp_path / "wind.nc").speed_ms(np.array(lon), np.array([45.1, 44]), NOON)
        np.testing.assert_allclose(speed, 5.25 + np.array([0.1, -1]) + 2 * np.sin(np.radians(lon)), atol=0.01)


def test_a_file_takes_the_place_of_the_scenes_own_wind(windy, tmp_path):
    era5().isel(valid_time=2).to_netcdf(tmp_path / "noon.nc")
    place = {"crs": "EPSG:4326", "transform": from_origin(-90.1, 45.1, 0.001, 0.001)}
    wind = scene_wind(scene := windy(np.full((200, 200), 9.0), **place), WindFile.open(tmp_path / "noon.nc"))
    assert (wind.source, wind.around(tuple(np.array(scene.sea.shape)[:, None] // 2))) == ("noon.nc", 3)


@pytest.mark.parametrize(
    ("lon", "lat", "time", "cause"),
    [
        ([-30, -20], 45, NOON, "covers -31 to -28° E"),
        ([150, 151], 45, NOON, "covers"),
        ([-30, -29], 50, NOON, "covers"),
        ([-30, -29], 45, "2024-06-01T18:00:00Z", "nearest time is 2024-06-01T14:00"),
        ([-30, -29], 45, None, "--time"),
        ([-30, -29], 45, "2024-06-01", "only the scene's day is known.*--time 2024-06-01THH:MM"),
    ],
)
def test_a_file_that_misses_the_scene_is_refused(tmp_path, lon, lat, time, cause):
    era5(np.arange(-31, -27.9, 0.25)).to_netcdf(tmp_path / "wind.nc")
    with pytest.raises(SeaglintError, match=f"--wind .*{cause}"):
        WindFile.open(tmp_path / "wind.nc").speed_ms(np.array(lon), np.full(2, lat), time)


def test_a_file_that_holds_no_usable_wind_is_refused_at_once(tmp_path):
    (path := tmp_path / "wind.nc").write_bytes(b"GRIB")
    with pytest.raises(UsageError, match="not GRIB"):
        WindFile.open(path)
    file = era5(np.arange(3.0))
    for cause, changed in {
        "no v10, only u10": file[["u10"]],
        "no time": file.isel(valid_time=0, drop=True),
        "Beaufort": file.assign(u10=file.u10.assign_attrs(units="Beaufort")),
        'along "run"': file.expand_dims(run=[1, 2]),
    }.items():
        changed.to_netcdf(path)
        with pytest.raises(UsageError, match=cause):
            WindFile.open(path)
