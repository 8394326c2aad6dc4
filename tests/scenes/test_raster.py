import http.server
import threading

import numpy as np
import pytest
import rasterio.shutil
from pyproj import Geod, Transformer
from rasterio.control import GroundControlPoint
from rasterio.transform import from_origin

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.scenes.options import SceneOptions
from seaglint.scenes.read import read_scene
from seaglint.scenes.window import NoSea

GEOD = Geod(ellps="WGS84")


def read(path, size_px=60, land="none", **read_options):
    return read_scene(path, 12, size_px, SceneOptions(ReadOptions(**read_options), land=land))


def test_amplitude_power_and_db_exports_give_one_image_averaged_in_power(raster, sea):
    power = sea(200, 300)
    expected = np.sqrt(power.reshape(100, 2, 150, 2).mean((1, 3)))
    for values, units, read_options, gain in [
        (power, "power", {}, 1),
        (10 * np.log10(power), "db", {}, 1),
        (np.sqrt(power), "amplitude", {"units": "amplitude"}, 1),
        (np.rint(np.sqrt(power) * 5000).astype(np.uint16), "amplitude", {}, 5000),
        (np.rint(power * 65535).astype(np.uint16), "power", {"units": "power"}, 256),
    ]:
        scene = read(raster(values), **read_options)
        assert scene.band.units == units
        assert np.allclose(scene.amplitude / gain, expected, rtol=2e-3)
        sigma0_db = scene.conditions(scene.tiles[0]).sigma0_db
        assert sigma0_db == (pytest.approx(-15, abs=0.05) if gain == 1 else None)


@pytest.mark.parametrize(("size_px", "factor"), [(448, 3), (224, 5), (182, 5), (120, 10)])
def test_a_model_a_little_coarser_than_the_outliner_leaves_it_its_pixels(raster, sea, size_px, factor):
    scene = read(raster(sea(900, 900), transform=from_origin(400_000, 5_000_000, 10, 10)), size_px)
    assert scene.amplitude.shape == (900 // factor,) * 2


@pytest.mark.parametrize(
    ("fill", "profile", "read_options"),
    [
        (0, {}, {}),
        (np.nan, {}, {}),
        (-99, {}, {}),
        (-np.inf, {}, {}),
        (-50, {"nodata": -50}, {}),
        (-50, {}, {"nodata": -50}),
    ],
)
def test_no_data_in_db_is_masked_however_it_is_marked(raster, sea, fill, profile, read_options):
    values = 10 * np.log10(sea(200, 300))
    values[:, :61] = fill
    scene = read(raster(values, **profile), **read_options)
    assert not scene.valid[:, :31].any()
    assert scene.valid[:, 32:].all()
    assert np.isfinite(scene.amplitude).all()


def test_the_dark_rim_that_resampling_leaves_beside_no_data_is_masked(raster, sea):
    power = sea(200, 300)
    power[:, :60], power[:, 60] = 0, 1e-4
    power[100, 200] = np.nan
    scene = read(raster(power), size_px=120)
    assert scene.amplitude[scene.valid].min() > 0.1
    assert scene.valid.sum() == 200 * 239 - 1


def test_zeros_and_negative_power_that_denoising_left_in_a_slick_stay_sea(raster, sea):
    power = sea(400, 400)
    power[100:200, 100:200] = np.random.default_rng(0).choice([0, -2e-4, 1e-4, 2e-4], (100, 100))
    scene = read(raster(power), size_px=30)
    assert scene.sea.all()
    assert 0 < scene.amplitude[30:45, 30:45].min() <= scene.amplitude[30:45, 30:45].max() < 0.02


def test_the_co_polarised_band_is_used_and_an_angle_band_removes_the_trend(raster, sea):
    angle = np.tile(np.linspace(30, 45, 600, dtype=np.float32), (130, 1))
    vv = 10 * np.log10(sea(130, 600)) + np.interp(angle, (30, 35, 40, 45), (3.1, 0, -2.5, -4.4))
    scene = read(raster(np.stack([vv - 12, vv, angle]).astype(np.float32), names=("VH", "VV", "angle")))
    assert scene.band.polarisation == "VV"
    assert np.abs(10 * np.log10((scene.amplitude**2).mean(0)) + 15).max() < 0.3
    assert scene.conditions(scene.tiles[0]).incidence == pytest.approx(31.5, abs=0.05)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", from_origin(0, 72, 0.002, 0.002)),
        ("EPSG:3857", from_origin(0, 11_700_000, 400, 400)),
        ("EPSG:32626", from_origin(400_000, 5_000_000, 50, 200)),
    ],
)
def test_tiles_are_square_on_the_ground_in_any_projection(raster, sea, crs, transform):
    scene = read(raster(sea(1500, 400), crs=crs, transform=transform))
    for tile in (scene.tiles[0], scene.tiles[-1]):
        (row, column), at = tile.centre, scene.grid.lonlat
        tall = GEOD.inv(*at(tile.top, column), *at(tile.top + tile.height, column))[2]
        wide = GEOD.inv(*at(row, tile.left), *at(row, tile.left + tile.width))[2]
        assert (tall, wide) == pytest.approx((12_000, 12_000), rel=0.02)
        height, width = scene.chip(tile).valid.shape
        assert height == pytest.approx(width, rel=0.06)


def test_scattered_control_points_place_a_raster(raster, sea):
    to_lonlat = Transformer.from_crs(32626, 4326, always_xy=True).transform
    place = lambda row, col: to_lonlat(4e5 + 100 * col + 0.03 * row**2, 5e6 - 100 * row)  # noqa: E731
    points = np.random.default_rng(0).uniform(0, 300, (80, 2))
    gcps = [GroundControlPoint(row, column, *place(row, column)) for row, column in points]
    scene = read(raster(sea(300, 300), gcps=gcps, crs="EPSG:4326"))
    assert GEOD.inv(*scene.band.grid.lonlat(150, 140), *place(150, 140))[2] < 10


def test_a_bare_measurement_is_placed_and_scaled_by_its_control_points(shared):
    scene = read(next(shared.glob("scenes/aws/*FD5B/measurement/iw-vv.tiff")), 224, "osm")
    assert scene.band.spacing.at(0) == pytest.approx((200, 200), rel=0.05)
    chips = [scene.chip(tile) for tile in scene.tiles]
    assert len(chips) > 50
    assert all(75.6 < chip.lon < 78.3 and 9.2 < chip.lat < 11.2 for chip in chips)
    assert 0.6 < scene.land.mean() < 0.95


def test_an_export_whose_sea_was_blanked_says_so(shared, raster):
    from seaglint.scenes.coastline import is_land

    with rasterio.open(next(shared.glob("scenes/rasters/2019*"))) as source:
        values, place = source.read(1), {"crs": source.crs, "transform": source.transform}
        x, y = rasterio.transform.xy(source.transform, *np.indices(values.shape))
    lon, lat = Transformer.from_crs(32630, 4326, always_xy=True).transform(x, y)
    values[~is_land(lon, lat).reshape(values.shape)] = 0
    with pytest.raises(NoSea, match=r"no valid sea.*Terrain correction"):
        read(raster(values, names=("Sigma0_VH_db",), nodata=0, **place), land="osm")


def test_a_raster_smaller_than_a_tile_is_padded_or_told_the_smallest_size(raster, sea):
    with pytest.raises(SeaglintError, match=r"4\.0 x 4\.0 km .* smallest size accepted is 7\.3 x 7\.3 km"):
        read(raster(sea(40, 40)))
    scene = read(raster(sea(73, 73)), size_px=120)
    (tile,) = scene.tiles
    assert scene.chip(tile).valid.shape == (120, 120)
    assert scene.chip(tile).valid.sum() == 73 * 73


@pytest.mark.parametrize(("driver", "name"), [("VRT", "a.vrt"), ("ENVI", "a.img"), ("netCDF", "a.nc")])
def test_other_formats_give_the_same_image(raster, sea, tmp_path, driver, name):
    path = raster(sea(130, 130))
    rasterio.shutil.copy(path, tmp_path / name, driver=driver)
    assert np.allclose(read(tmp_path / name).amplitude, read(path).amplitude)


def test_a_file_that_points_at_a_server_is_refused_without_a_request(raster, sea, tmp_path):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        rasterio.shutil.copy(raster(sea(130, 130)), tmp_path / "a.vrt", driver="VRT")
        remote = f'"0">/vsicurl/http://127.0.0.1:{server.server_port}/sea.tif<'
        (tmp_path / "b.tif").write_text((tmp_path / "a.vrt").read_text().replace('"1">sea.tif<', remote))
        with pytest.raises(SeaglintError, match="local raster files"):
            read(tmp_path / "b.tif")
        server.shutdown()
    assert not asked
