import http.server
import threading
import warnings
import zipfile
from contextlib import contextmanager, suppress
from datetime import datetime

import numpy as np
import pytest
import rasterio.shutil
import xarray as xr
from PIL import Image

import seaglint
from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.chip import read_chip
from seaglint.readers.find_scenes import find_scenes
from seaglint.readers.inputs import sources


def test_a_folder_is_searched_to_any_depth_and_what_is_left_out_is_counted(raster, slick, tmp_path, caplog):
    rasterio.shutil.copy(raster(slick, "a.tif"), tmp_path / "b.nc", driver="netCDF")
    raster(slick, "2024/c.tif")
    xr.Dataset(dict.fromkeys(("u10", "v10"), (("lat", "lon"), slick))).to_netcdf(tmp_path / "era5.nc")
    Image.new("L", (9, 9)).save(tmp_path / "preview.png")
    (tmp_path / "notes.txt").touch()
    with zipfile.ZipFile(tmp_path / "coast.zip", "w") as archive:
        archive.writestr("coast.shp", "")
    found = find_scenes(tmp_path)
    assert [scene.name for scene in found.scenes] == ["c", "a", "b"]
    assert {path.name for path in found.left_out} == {"era5.nc", "preview.png", "notes.txt", "coast.zip"}
    assert "Files left out: 1 " in caplog.text and "notes.txt" in caplog.text


def test_a_damaged_file_in_a_folder_is_listed_so_that_it_fails(tmp_path):
    for name in ("a.tif", "b.zip", "c.nc"):
        (tmp_path / name).write_bytes(b"II*\0 cut short")
    assert [scene.name for scene in find_scenes(tmp_path).scenes] == ["a", "b", "c"]


def test_outputs_inside_a_scanned_folder_are_not_scenes(raster, slick, rule, tmp_path):
    path = raster(slick, "sea/sea.tif")
    seaglint.scan(rule, path, tmp_path / "maps", land="none")
    seaglint.scan(rule, path, tmp_path, land="none")
    for table in ("labels.csv", "clusters.csv"):
        (tmp_path / table[:-4]).mkdir()
        (tmp_path / table[:-4] / table).write_text("path,label\n")
        raster(slick, f"{table[:-4]}/chips/sea_60_60.tif")
    assert [scene.path for scene in find_scenes(tmp_path).scenes] == [path]


def test_chips_of_every_format_are_read_from_a_folder(raster, slick, tmp_path, caplog):
    grey = (np.sqrt(slick) * 600).astype(np.uint8)
    for suffix in ("bmp", "gif", "jp2", "png", "webp"):
        Image.fromarray(grey).save(tmp_path / f"a.{suffix}", lossless=True)
    rasterio.shutil.copy(raster(grey), tmp_path / "b.nc", driver="netCDF")
    (tmp_path / "c.heic").touch()
    chips = [read_chip(source.data).amplitude for source in sources(tmp_path)]
    assert np.array_equal(chips, [grey] * 7)
    assert "1 (not an image" in caplog.text and "c.heic" in caplog.text


def test_a_scene_with_no_time_gets_a_message_or_the_time_given(raster, slick, caplog):
    undated, dated = raster(slick), raster(slick, "20230101T010101.tif")
    assert find_scenes([dated, undated]).scenes[1].time is None
    assert "sea.tif" in caplog.text and "--time" in caplog.text
    caplog.clear()
    for time in ("2024-06-01 08:15+02:00", datetime(2024, 6, 1, 6, 15), np.datetime64("2024-06-01T06:15")):
        times = [scene.time for scene in find_scenes([dated, undated], time=time).scenes]
        assert times == ["2023-01-01T01:01:01Z", "2024-06-01T06:15:00Z"]
        assert find_scenes(dated, time=time).scenes[0].time == "2024-06-01T06:15:00Z"
    assert not caplog.text
    with pytest.raises(UsageError, match=r"--time.*not a date"):
        find_scenes(undated, time="soon")


def test_a_time_given_to_a_scan_reaches_its_record_and_tiles(raster, slick, rule):
    (result,) = seaglint.scan(rule, raster(slick), land="none", time="1 June 2024 06:15")
    assert result.summary["time"] == result.tiles[0]["properties"]["time"] == "2024-06-01T06:15:00Z"


def test_a_scenes_files_are_all_that_its_pixels_come_from_but_no_statistics(raster, slick, tmp_path):
    rasterio.shutil.copy(source := raster(slick, "a.img", driver="ENVI"), tmp_path / "a.vrt", driver="VRT")
    (tmp_path / "a.vrt.aux.xml").write_text("<PAMDataset><Metadata/></PAMDataset>")
    files = set(find_scenes(tmp_path / "a.vrt").scenes[0].files)
    assert files >= {tmp_path / "a.vrt", source, tmp_path / "a.hdr"}
    assert tmp_path / "a.vrt.aux.xml" not in files


def test_a_vrts_sources_in_the_same_folder_are_not_scanned_twice(raster, slick, tmp_path):
    rasterio.shutil.copy(raster(slick), tmp_path / "mosaic.vrt", driver="VRT")
    assert [scene.name for scene in find_scenes(tmp_path).scenes] == ["sea"]


@pytest.mark.parametrize("side_file", ["msk", "ovr", "aux.xml", "ovr.ovr"])
def test_a_side_file_that_points_at_a_server_causes_no_request(raster, slick, scenes_in, tmp_path, side_file):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        path, url = raster(slick), f"http://127.0.0.1:{server.server_port}/a.tif"
        if side_file == "ovr.ovr":
            raster(slick[::2, ::2], "sea.tif.ovr")
        (tmp_path / f"sea.tif.{side_file}").write_text(
            f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{url}</MDI></Metadata>'
            "</PAMDataset>"
            if side_file == "aux.xml"
            else f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"
        )
        for read in (read_chip, scenes_in):
            with suppress(SeaglintError):
                read(path)
        server.shutdown()
    assert not asked


def test_reading_leaves_the_warning_filters_alone_and_warns_of_nothing(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "a.tif")
    read_chip(tmp_path / "a.tif")
    with warnings.catch_warnings(action="error"):
        before = list(warnings.filters)
        read_chip(tmp_path / "a.tif")
        assert warnings.filters == before


def test_a_reader_from_outside_the_package_serves_chips_and_scenes(
    slick, slick_miss_m, scenes_in, tmp_path, request
):
    from seaglint.readers.formats.georeference import from_transform
    from seaglint.readers.formats.registry import READERS
    from seaglint.readers.raster import Channel, Raster, Reader

    @contextmanager
    def open_npy(path, read_options):
        pixels = np.load(path)
        position = from_transform(pixels.shape, (100, 0, 4e5, 0, -100, 5e6), "EPSG:32626")
        yield Raster([Channel.of("HH", pixels, locate=lambda: position)], {"time": "2024-06-01"})

    READERS.insert(0, Reader((".npy",), lambda path, head: head.startswith(b"\x93NUMPY"), open_npy))
    request.addfinalizer(lambda: READERS.pop(0))
    np.save(tmp_path / "a.npy", 10 * np.log10(slick))
    (scene,), (source,) = scenes_in(tmp_path), sources(tmp_path)
    assert slick_miss_m(scene) < 20
    assert (scene.band.units, scene.band.polarisation, scene.band.acquired[:10]) == ("db", "HH", "2024-06-01")
    assert np.allclose(read_chip(source.data).amplitude, np.sqrt(slick))


def test_a_cross_polarised_file_is_left_out_of_its_folder_but_refused_when_named(raster, slick, tmp_path):
    paths = [raster(slick, f"{name}.tif") for name in ("a_VH", "a_VV", "b_VH", "study_area", "dem")]
    assert [scene.name for scene in find_scenes(tmp_path).scenes] == ["a_VV", "b_VH", "study_area"]
    assert [scene.name for scene in find_scenes(paths).scenes] == ["a_VH", "a_VV", "b_VH", "study_area"]


def test_an_envi_file_cut_short_is_not_padded_with_zeros(raster, slick, scenes_in):
    path = raster(slick, "a.img", driver="ENVI")
    path.write_bytes(path.read_bytes()[:-6000])
    with pytest.raises(SeaglintError, match="cut short"):
        scenes_in(path)
