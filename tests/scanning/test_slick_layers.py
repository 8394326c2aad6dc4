import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from planted_maps import wind_file
from pyproj import Transformer
from rule_model import Rule

import seaglint

TO_LONLAT = Transformer.from_crs(32626, 4326, always_xy=True).transform
FIELDS = """slick_id scene time lon lat area_km2 length_km bearing_deg damping_db label confidence
typicality grade wind_ms wind_source nearest_target_km nearest_platform_km review reviewer reviewed_at note"""


class Wary(Rule):
    """A chip that is largely dark is unfamiliar."""

    def answer(self, amplitude):
        return super().answer(amplitude)[0], (amplitude < 0.5 * np.median(amplitude)).mean() <= 0.1


def pixel(row, column):
    return TO_LONLAT(400_000 + 100 * column, 5_000_000 - 100 * row)


def classes(result):
    """The area of each class in classes.tif, in km²."""
    with rasterio.open(result.folder / "classes.tif") as tiff:
        codes, counts = np.unique(tiff.read(1), return_counts=True)
        return {
            tiff.tags().get(f"CLASS_{c}"): n * tiff.res[0] ** 2 / 1e6
            for c, n in zip(codes, counts, strict=True)
        }


@pytest.fixture
def trail(raster, sea):
    """A slick of 16 x 0.6 km that runs east across two tiles, with a ship 1 km beyond its end."""
    power = sea(240, 360)
    power[57:63, 40:200] /= 8
    power[60, 210] *= 100
    return raster(power, "20240601T081500.tif")


def test_a_slick_has_its_measures_and_leads_and_the_same_id_each_time(trail, tmp_path):
    (tmp_path / "rigs.csv").write_text("name,lon,lat\nAlpha,{},{}\n".format(*pixel(60, 10)))
    options = {"land": "none", "platforms": tmp_path / "rigs.csv", "wind": wind_file(tmp_path / "w.nc", 6)}
    results = seaglint.scan(Rule(), trail, tmp_path / "maps", **options)
    (slick,) = (feature["properties"] for feature in results[0].slicks)
    assert slick.keys() >= set(FIELDS.split())
    assert (slick["grade"], slick["wind_ms"], slick["time"]) == ("A", 6, "2024-06-01T08:15:00Z")
    assert (slick["area_km2"], slick["length_km"]) == pytest.approx((9.6, 16), rel=0.2)
    assert (slick["nearest_target_km"], slick["nearest_platform_km"]) == pytest.approx((1, 3), abs=0.4)
    assert seaglint.scan(Rule(), trail, **options)[0].slicks == results[0].slicks
    assert json.loads((tmp_path / "maps/slicks.geojson").read_text())["features"] == results[0].slicks
    assert f"A  oil, {slick['area_km2']:.2f} km²" in results[0].text()

    frame = results.slicks.to_geopandas()
    assert (frame.crs.to_epsg(), frame.contains(shapely.Point(pixel(60, 120))).tolist()) == (4326, [True])
    assert results.to_geopandas().contains(frame).all() and slick["slick_id"] in results[0]._repr_html_()
    assert results.to_pandas()["slicks"].tolist() == [1]


@pytest.mark.parametrize(("speed_ms", "area", "code"), [(1, "too_calm", 2), (20, "too_rough", 3)])
def test_a_slick_in_a_calm_or_a_gale_is_at_best_possible(trail, tmp_path, speed_ms, area, code):
    wind = wind_file(tmp_path / "w.nc", speed_ms)
    (result,) = seaglint.scan(Rule(), trail, tmp_path / "maps", land="none", wind=wind)
    assert [slick["properties"]["grade"] for slick in result.slicks] == ["B"]
    assert result.summary["area_km2"][area] == pytest.approx(24 * 36, rel=0.02)
    with rasterio.open(result.folder / "visibility.tif") as tiff:
        assert np.median(tiff.read(1)) == code


def test_a_spills_tiles_and_class_map_agree_with_its_outline(raster, sea, tmp_path):
    power = sea(360, 480)
    rows, columns = np.mgrid[:360, :480]
    spill = np.hypot((rows - 130) / 45, (columns - 170) / 90) < 1
    power[spill] /= 8
    (result,) = seaglint.scan(Wary(bright_share=1), raster(power), tmp_path / "maps", land="none")
    (slick,) = result.slicks
    outline = shapely.geometry.shape(slick["geometry"])
    for tile in result.tiles:
        holds = shapely.geometry.shape(tile["geometry"]).intersection(outline).area > 0
        expected = (
            ("oil", "oil", slick["properties"]["slick_id"]) if holds else ("plain_sea", "plain_sea", "")
        )
        assert tuple(tile["properties"][name] for name in ("label", "labels", "slick_id")) == expected
    assert classes(result)["oil"] == pytest.approx(spill.sum() / 100, rel=0.2)
    assert "unknown" not in classes(result)


class AlwaysOil(Rule):
    def answer(self, amplitude):
        return (0.9, 0.1), True


def test_an_oil_tile_with_no_slick_says_why_and_is_counted(raster, sea):
    (result,) = seaglint.scan(AlwaysOil(), raster(sea(120, 120)), land="none")
    assert not result.slicks
    assert "no dark feature could be outlined" in result.tiles[0]["properties"]["label_note"]
    assert "Like oil, but with no slick to outline: 1 tile." in result.text()


def test_dark_features_in_unknown_sea_are_counted_aloud_and_nothing_is_promised(rule, trail, caplog):
    caplog.set_level("INFO", "seaglint")
    (result,) = seaglint.scan(replace(rule, bright_share=-1), trail, land="none", watch="oil")
    assert [one["properties"]["assessed"] for one in result.lookalikes] == [False]
    assert "Not assessed: 1 dark feature" in result.text()
    assert "km² of that is unknown, so oil is not ruled out there" in result.text()
    assert "No miss rate holds" in caplog.text and "will miss" not in caplog.text
    assert "will be called unknown" not in json.dumps(result.summary)


def test_an_uncalibrated_scene_does_not_claim_that_no_sea_was_too_dark(rule, raster, sea, caplog):
    caplog.set_level("INFO", "seaglint")
    grey = (np.sqrt(sea(120, 120)) * 600).astype(np.uint8)
    results = seaglint.scan(rule, [raster(grey, "grey.tif"), raster(sea(120, 120))], land="none", watch="oil")
    assert [result.summary["area_km2"]["too_dark"] for result in results] == [None, 0]
    assert ["too dark to show oil: not known" in result.text() for result in results] == [True, False]
    assert "grey: No miss rate holds" in caplog.text and "sea: Of new oil chips" in caplog.text


class Chances(Rule):
    """Fronts everywhere. The surer tile has the lower chance of oil."""

    def stream(self, inputs, **options):
        for one, oil in zip(super().stream(inputs, **options), (0.17, 0.35), strict=False):
            chances = {"oil": oil, "fronts": 1 - oil}
            yield replace(one, label="fronts", best_class="fronts", confidence=1 - oil, probabilities=chances)


def test_a_finding_has_the_highest_chance_of_its_tiles(raster, sea):
    model = Chances(classes=("oil", "fronts"), background=())
    (result,) = seaglint.scan(model, raster(sea(120, 240)), land="none", watch="oil")
    assert [finding["properties"]["alert_score"] for finding in result.features] == [0.35]


def test_a_scene_with_far_more_unknown_tiles_than_promised_promises_nothing(rule, raster, sea):
    power = sea(360, 480)
    assert (
        "will be called unknown"
        in seaglint.scan(rule, raster(power), land="none")[0].summary["model"]["promise"]
    )
    power[20:50, 20:50] *= 10
    power[260:290, 380:410] *= 10
    summary = seaglint.scan(rule, raster(power), land="none")[0].summary
    assert summary["counts"]["unknown_share"] == pytest.approx(2 / 12, abs=0.001)
    assert summary["model"]["promise"].startswith("No error rate holds here: 17%")


@pytest.mark.parametrize(
    ("name", "watch", "outlined"),
    [("oil_spill", None, True), ("Mineral Oil", None, True), ("oil_platform", "oil_platform", False)],
)
def test_a_class_is_outlined_by_its_role_and_not_by_its_spelling(trail, name, watch, outlined):
    (result,) = seaglint.scan(Rule(classes=(name, "plain_sea")), trail, land="none", watch=watch)
    assert [slick["label"] for slick in result.slicks.records()] == [name] * outlined


def test_a_declared_role_is_stored_with_the_model_and_kept_when_it_is_extended(
    simulated, tiny, command, tmp_path
):
    words = [f"--{name}={value}" for name, value in tiny.items()]
    code, _, err = command(
        "train", simulated / "train", "--out", tmp_path / "a", "--role", "Oil=region", *words
    )
    assert code == 0, err
    extended = seaglint.train(simulated / "test", from_model=tmp_path / "a", roles={"wind farms": "slick"})
    assert extended.roles == {"oil": "region", "plain_sea": "region", "wind_farms": "slick"}
    with pytest.raises(seaglint.UsageError, match="--role oil=dark: give slick"):
        seaglint.train(simulated / "train", roles={"oil": "dark"}, **tiny)
