"""`--area` and dates, for scan and summarise."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import shapely
from pyproj import Transformer
from rasterio.transform import from_origin

import seaglint
from seaglint.cutting.tiles import save_tiles
from seaglint.readers.time_range import TimeRange
from seaglint.scenes.area import Area

TO_DEGREES = Transformer.from_crs(32626, 4326, always_xy=True)


def polygon(*pixels, to_degrees=TO_DEGREES, west=400_000):
    """From the rows and columns of the `raster` fixture."""
    return shapely.Polygon([to_degrees.transform(west + 100 * x, 5_000_000 - 100 * y) for y, x in pixels])


def square(top, left, bottom, right, **place):
    return polygon((top, left), (top, right), (bottom, right), (bottom, left), **place)


@pytest.fixture
def slicked(sea):
    values = sea(500, 1000)
    values[100:106, 60:760] *= 0.1
    values[380:388, 800:880] *= 0.1
    return values


def test_a_slick_that_touches_the_area_is_whole_and_others_are_left_out(rule, raster, slicked, tmp_path):
    path, area = raster(slicked), polygon((80, 50), (80, 130), (160, 50))
    whole = seaglint.scan(rule, path, land="none").slicks.records()
    (result,) = seaglint.scan(rule, path, tmp_path / "maps", land="none", area=area)
    (slick,) = result.slicks.records()
    assert len(whole) == 2 and slick["length_km"] == pytest.approx(70, abs=1) and not slick["runs_off_scene"]
    assert result.record.area_km2.sea == pytest.approx(32, rel=0.2)
    tile_ids = [tile["tile_id"] for tile in result.tiles.records()]
    assert list(save_tiles(result.record, result.folder, tile_ids, tmp_path / "chips")) == tile_ids


def test_the_report_and_the_command_say_how_much_of_the_area_was_seen(rule, raster, sea, tmp_path):
    (result,) = seaglint.scan(
        rule, raster(sea(300, 300)), tmp_path / "maps", land="none", area=square(50, 150, 250, 450)
    )
    for text in (result.text(), (result.folder / "report.html").read_text()):
        assert any(f"This scene covers {share}% of the area" in text for share in (50, 51, 52))


def test_an_area_across_180_with_a_hole(rule, raster, slicked, tmp_path):
    place = {"to_degrees": Transformer.from_crs(32660, 4326, always_xy=True), "west": 700_000}
    path = raster(slicked, crs="EPSG:32660", transform=from_origin(700_000, 5_000_000, 100, 100))
    ring = shapely.Polygon(
        square(20, 20, 480, 980, **place).exterior, [square(300, 700, 450, 950, **place).exterior]
    )
    (file := tmp_path / "zone.geojson").write_text(shapely.to_geojson(ring))
    (result,) = seaglint.scan(rule, path, land="none", area=file)
    assert [round(slick["length_km"]) for slick in result.slicks.records()] == [70]
    assert result.record.area_km2.sea == pytest.approx(46 * 96 - 15 * 25, rel=0.03)


def test_another_area_is_refused_but_a_whole_scan_holds_any(rule, raster, sea, tmp_path):
    path, first, second = raster(sea(300, 300)), square(0, 0, 100, 100), square(100, 100, 200, 200)
    for out, area, status in ("part", first, "failed"), ("whole", None, "done"):
        seaglint.scan(rule, path, tmp_path / out, land="none", area=area)
        assert seaglint.scan(rule, path, tmp_path / out, land="none", area=area and area.reverse())[0].skipped
        assert seaglint.scan(rule, path, tmp_path / out, land="none", area=second)[0].status == status


@pytest.mark.parametrize("typed", ["2.5,51,4,52.5", " 2.5, 51, 4, 52.5 ", "[2.5 51 4 52.5]", "2,5;51;4;52,5"])
def test_a_box_may_be_typed_in_any_usual_way(typed):
    assert Area.of(typed).shape.bounds == (2.5, 51, 4, 52.5)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("4,51,2,52", "lies east of its east"),
        ("zone.gpkg", "--area zone.gpkg"),
        (shapely.Point(1, 2), "no polygons"),
    ],
)
def test_a_bad_area_is_refused(given, said):
    with pytest.raises(seaglint.UsageError, match=said):
        Area.of(given)


def test_dates_times_and_ages():
    june = TimeRange.of("1 June 2024", "2024-06-30")
    times = "2024-05-31T23:59:59Z", "2024-06-01T00:00:00Z", "2024-06-30T23:59:59Z", "2024-06-30", "2024-07-01"
    assert [june.holds(time) for time in times] == [False, True, True, True, False]
    assert TimeRange.of(None, "2024-06-30T00:00+02:00").end == datetime(2024, 6, 29, 22, tzinfo=UTC)
    for typed in ("3d", "72 H", "3 days ago", timedelta(days=3)):
        assert abs(datetime.now(UTC) - TimeRange.of(typed, None).start - timedelta(days=3)) < timedelta(
            minutes=1
        )


@pytest.fixture
def archive(rule, raster, slicked, tmp_path):
    days = "20221215", "20230110", "20230710", "20240112"
    paths = [raster(slicked * np.float32(1 + n / 100), f"sea_{day}T060000.tif") for n, day in enumerate(days)]
    results = seaglint.scan(rule, paths, tmp_path / "maps", land="none")
    seaglint.review(tmp_path / "maps", {results[1].slicks[1]["properties"]["slick_id"]: "confirmed"})
    return lambda **options: seaglint.summarise(
        tmp_path / "maps", tmp_path / "summary", overwrite=True, **options
    )


def counts(summary):
    return [(row["period"], row["passes"], row["slicks"]) for row in summary.periods]


def test_summaries_by_season_calendar_month_dates_and_verdict(archive):
    seasons = archive(by="season")
    assert counts(seasons) == [("DJF", 3, 6), ("JJA", 1, 2)]
    maps = seasons.to_xarray()
    assert list(maps.period) == ["DJF", "JJA"] and list(maps.time.dt.month) == [12, 6]
    assert maps.time.attrs["climatology"] == "time_bounds" and maps.observed.max() == 3
    months = archive(by="calendar-month")
    assert counts(months) == [("Jan", 2, 4), ("Jul", 1, 2), ("Dec", 1, 2)]
    assert months.to_xarray().indexes["time"].is_monotonic_increasing
    assert counts(archive(by="all", start="2023-01-10", end="2023-07-10")) == [("all", 2, 4)]
    confirmed = archive(by="all", only="confirmed")
    assert counts(confirmed) == [("all", 4, 1)] and confirmed.to_xarray().present.sel(label="oil").max() == 1
    with pytest.raises(seaglint.SeaglintError, match="within --from"):
        archive(start="2030-01-01")


def test_a_summary_of_an_area_keeps_slicks_whole_and_says_what_was_seen(archive):
    summary = archive(by="all", area=square(-200, 100, 200, 300), grid=0.05)
    assert [round(slick["length_km"]) for slick in summary.records()] == [70] * 4
    assert summary.area_seen == pytest.approx(0.5, abs=0.03) == summary.periods[0]["area_seen"]
    assert f"{summary.area_seen:.0%} of its sea was seen" in (summary.folder / "report.html").read_text()
    maps = summary.to_xarray()
    assert np.ptp(maps.lon.values) < 0.35 and maps.observed.max() == 4
    assert json.loads((summary.folder / "slicks.geojson").read_text())["features"]
