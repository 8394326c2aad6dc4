"""The starter's outlines and measures, on seas drawn by other code than its training's, in every output."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from planted_maps import wind_file
from scipy import ndimage

import seaglint
from seaglint.detection import segmenter
from seaglint.detection.phenomena.targets import farms_among
from seaglint.simulate.not_sea import pack_ice

pytestmark = pytest.mark.slow
DRAW = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/simulated/other_seas.py"))["DRAW"]
TIME = "2024-06-01T08:15"


@pytest.fixture(scope="module")
def starter():
    return seaglint.load()


def drawn(folder, label, seed=0, lat=40, ascending=True):
    sea, truth = DRAW[label](np.random.default_rng([1, seed]), lat, ascending)
    return sea.write(folder / f"{label}.tif"), truth


def scan(model, path, out=None, **options):
    (result,) = seaglint.scan(model, path, out, land="none", time=TIME, **options)
    return result


def of(features, label):
    return [one for one in features.records() if one["label"] == label]


def share_mapped(result, finding):
    """The finding's area in classes.tif, over that in its fields."""
    (code,) = (int(code) for code, name in result.record.legend.items() if name == finding["label"])
    with rasterio.open(result.folder / "classes.tif") as classes:
        return (classes.read(1) == code).sum() * classes.res[0] ** 2 / 1e6 / finding["area_km2"]


@pytest.mark.parametrize(
    ("seed", "lat", "ascending"), [(4, 40, True), (2, 40, False), (5, -35, True), (7, -35, False)]
)
def test_an_eddy_has_its_centre_diameter_and_spin(starter, tmp_path, seed, lat, ascending):
    path, truth = drawn(tmp_path, "eddies", seed, lat, ascending)
    features = scan(starter, path).features
    (eddy,) = of(features, "eddies")
    assert (eddy["spin"], eddy["diameter_km"]) == (
        truth["spin"],
        pytest.approx(truth["diameter_km"], rel=0.2),
    )
    assert (eddy["lon"], eddy["lat"]) == pytest.approx((-25, lat), abs=0.01)
    assert not of(features, "internal_waves")


@pytest.mark.parametrize("label", ["internal_waves", "front", "wind_farms"])
def test_each_is_one_finding_with_its_measures_and_the_same_in_the_raster(starter, tmp_path, label):
    path, truth = drawn(tmp_path, label)
    result = scan(starter, path, tmp_path / "maps")
    (found,) = of(result.features, label)
    for name, value in truth.items():
        tolerance = {"crest_bearing_deg": 10, "crests": 1, "turbines": 0.05 * value}.get(name, 0.2 * value)
        assert found[name] == pytest.approx(value, abs=tolerance), name
    assert share_mapped(result, found) == pytest.approx(1, abs=0.1)
    assert len(of(result.lines, label)) == (label != "wind_farms")
    outline = shapely.geometry.shape(found["geometry"])
    tiles = of(result.tiles, label)
    assert tiles and all(outline.intersects(shapely.geometry.shape(tile["geometry"])) for tile in tiles)


def test_ships_at_anchor_are_no_farm():
    rng = np.random.default_rng(0)
    assert not any(list(farms_among(rng.uniform(0, 9000, (80, 2)))) for _ in range(30))


def test_the_report_the_summary_and_review_follow_the_outline(starter, tmp_path, page):
    path, maps = drawn(tmp_path, "front")[0], tmp_path / "maps"
    result = scan(starter, path, maps)
    (front,), tile = of(result.features, "front"), of(result.tiles, "front")[0]["tile_id"]
    page.goto((result.folder / "report.html").as_uri())
    page.click("#findings a")
    page.wait_for_selector("body[data-shown^=finding]")
    assert f"{front['step_db']} dB" in page.inner_text("#facts")
    assert f"step {front['step_db']} dB" in page.inner_text("#findings")

    import xarray

    seaglint.summarise(maps, tmp_path / "summary", grid=0.02)
    with xarray.open_dataset(tmp_path / "summary/occurrence.nc") as occurrence:
        counts = occurrence.sel(label="front").sum()
        assert 0.02 < counts["present"] / counts["observed"] < 0.16

    def after(label):
        seaglint.review(maps, {tile: label})
        return scan(starter, path, maps).features

    assert of(after("front"), "front") == [front]
    relabelled = after("rain")
    (cut,), (rain,) = of(relabelled, "front"), of(relabelled, "rain")
    assert cut["area_km2"] < front["area_km2"] and rain["area_km2"] == pytest.approx(144, rel=0.1)
    assert share_mapped(result, cut) == pytest.approx(1, abs=0.1)


def test_a_calm_must_agree_with_the_wind(starter, raster, sea, tmp_path):
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((400, 400)), 9)
    distance = np.hypot(*(np.indices(field.shape) - 200)) + 14 * field / field.std()
    path = raster((sea(400, 400) * 10 ** (-0.5 + 0.5 * np.tanh((distance - 90) / 18))).astype(np.float32))
    calms = [
        of(scan(starter, path, wind=wind_file(tmp_path / f"{ms}.nc", ms)).features, "low_wind")
        for ms in (2, 9)
    ]
    assert [len(found) for found in calms] == [1, 0]


def test_few_tiles_are_classified_and_a_patch_of_ice_is_still_found(starter, raster, sea):
    power = sea(960, 960)
    power[480:720, 240:480] *= 10 ** (pack_ice(np.random.default_rng(0), 240) / 10)
    default, every = (scan(starter, raster(power), all_views=all_views).tiles for all_views in (False, True))
    unknown = [{tile["tile_id"] for tile in of(tiles, "unknown")} for tiles in (default, every)]
    assert len(unknown[1]) >= 3 and unknown[0] == unknown[1]
    screened = [tile for tile in default.records() if tile["screened"]]
    assert len(screened) > 30 and not any(tile["screened"] for tile in every.records())
    assert {tile[name] for tile in screened for name in ("confidence", "score", "typicality", "p_oil")} == {
        None
    }


def test_a_watched_class_has_every_tile_classified_and_its_outline_alerts(starter, tmp_path):
    result = scan(starter, drawn(tmp_path, "eddies")[0], watch="eddies")
    first = result.features.records()[0]
    assert (first["label"], first["alert"], first["mapped_by"]) == ("eddies", True, "segmenter")
    assert not result.record.counts.screened


def test_corrections_change_what_is_reported(starter, tmp_path):
    path, maps = drawn(tmp_path, "wind_farms")[0], tmp_path / "maps"
    tiles = of(scan(starter, path, maps).tiles, "wind_farms")
    seaglint.review(maps, {tile["tile_id"]: "fish_cages" for tile in tiles})
    seaglint.cut_chips(None, maps, tmp_path / "chips")
    ours = seaglint.train(tmp_path / "chips", from_model=starter)
    features = scan(ours, path).features
    assert {one["mapped_by"] for one in of(features, "fish_cages")} == {"tiles"}
    assert not of(features, "wind_farms")


def test_the_segmenters_blocks_leave_no_seams(monkeypatch, sea):
    amplitude = np.sqrt(sea(640, 640) * np.where(np.subtract(*np.indices((640, 640))) > 0, 3, 1), dtype="f")
    whole = segmenter.segmented(amplitude, amplitude > 0) > 0
    monkeypatch.setattr(segmenter, "BLOCK_PX", 320)
    in_blocks = segmenter.segmented(amplitude, amplitude > 0) > 0
    assert whole.any() and (whole != in_blocks).sum() < 0.25 * whole.sum()


def test_the_real_gust_fronts_are_a_few_long_lines(starter, shared):
    features = scan(starter, shared / "data/seas/scenes/gust-front.tif").features
    lengths_km = [front["length_km"] for front in of(features, "front")]
    assert len(lengths_km) <= 10 and max(lengths_km) > 80 and not of(features, "wind_farms")
