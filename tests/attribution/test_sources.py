"""From AIS files to leads, in the archive and its exports."""

import json
import shutil

import numpy as np
import pytest
import shapely
import xarray
from planted_maps import draw, lonlat, properties, scan
from trail_fixtures import FAR, NAME, NEARER, SCENE_TIME, SOURCE, TRAIL, voyage, write_ais, write_trail

import seaglint
from seaglint.attribution.matching import azimuth_shift, match_targets
from seaglint.attribution.tracks import Track
from seaglint.findings.slick import RadarView, Target
from seaglint.tables.read import read_table

NONE_FITS, NOT_COVERED = "No vessel in these files fits.", "These files do not cover that time and place."


def rows(maps):
    return [row for _, row in read_table(maps / "sources.csv", ["slick_id"]).rows()]


def test_the_ship_whose_track_drifts_onto_the_slick_is_first_with_its_age(trail, tmp_path):
    maps, slick_id = trail
    found = seaglint.sources(maps, write_ais(tmp_path / "ais.csv", NEARER, SOURCE, FAR))
    first, *others = found.records()
    assert (first["slick_id"], first["rank"], first["kind"], first["mmsi"]) == (
        slick_id,
        1,
        "vessel",
        "100000001",
    )
    assert all(other["score"] < first["score"] / 3 for other in others)
    assert (first["age_min_h"], first["age_max_h"]) == pytest.approx((2, 3), abs=0.15)
    # The drift was 0.2 m/s down the image and 0.1 across, which is towards 153°.
    assert first["drift_ms"] == pytest.approx(0.22, abs=0.04) and abs(first["drift_towards_deg"] - 153) < 15
    assert "hours old" in first["reason"] and "towards the south" in first["reason"]
    assert rows(maps)[0]["name"] == NAME and f",'{NAME}," in (maps / "sources.csv").read_text()
    assert properties(maps / "tracks.geojson")[0]["mmsi"] == "100000001"
    for name in ("sources.csv", "tracks.geojson", ".seaglint-cache.sqlite"):
        (maps / name).unlink()
    seaglint.review(maps, {})
    assert rows(maps)[0]["mmsi"] == "100000001"


def test_no_fit_and_no_cover_are_different_answers(trail, tmp_path, command):
    maps, _ = trail
    other_day = write_ais(
        tmp_path / "day.csv",
        [row.replace("2024-06-01", "2024-06-09").replace("2024-05", "2024-04") for row in SOURCE],
    )
    other_sea = write_ais(tmp_path / "sea.csv", [row.replace(",-2", ",-4") for row in SOURCE])
    code, out, said = command("sources", maps, "--ais", other_day, other_sea)
    assert code == 0 and NOT_COVERED in out and said.count("has no rows near any scene") == 2
    assert [row["reason"] for row in rows(maps)] == [NOT_COVERED]
    _, out, said = command("sources", maps, "--ais", write_ais(tmp_path / "far.csv", FAR))
    assert NONE_FITS in out and "no rows near" not in said and rows(maps)[0]["reason"] == NONE_FITS


def test_files_add_up_as_they_arrive_and_a_better_file_replaces_them(trail, tmp_path):
    maps, _ = trail

    def first(name, *voyages, **options):
        found = seaglint.sources(maps, path := write_ais(tmp_path / name, *voyages, **options))
        path.unlink()
        return next(found.records())

    early = first("early.csv", SOURCE, FAR, keep=lambda row: row.split(",")[1] < "2024-06-01 05:45")
    assert "cover only 10 of the last 12 hours" in early["answer"]
    late = first("late.csv", SOURCE, FAR, keep=lambda row: row.split(",")[1] >= "2024-06-01 05:45")
    assert (late["mmsi"], late["strength"], late["covered_h"]) == ("100000001", "strong", 12)
    (maps / ".seaglint-cache.sqlite").unlink()
    assert first("next year.csv", [row.replace("2024-", "2025-") for row in FAR]) == late
    assert first("mended.csv", FAR)["reason"] == NONE_FITS


def test_two_ships_that_fit_alike_are_both_weak(trail, tmp_path):
    twin = voyage(100000004, "TWIN", TRAIL, 2.1, -0.2 + 0.1j)
    found = list(seaglint.sources(trail[0], write_ais(tmp_path / "ais.csv", SOURCE, twin)).records())
    assert [one["strength"] for one in found] == ["weak", "weak"] and sum(one["score"] for one in found) <= 1


def field(path, names, east, north, hours=1, **more):
    grid = {"time": np.datetime64("2024-05-31T12", "ns") + np.arange(0, 37, hours).astype("m8[h]"), **more}
    grid |= {"latitude": np.arange(43.0, 48), "longitude": np.arange(-30.0, -25)}
    ones = np.ones([len(axis) for axis in grid.values()])
    xarray.Dataset(
        {names[0]: (list(grid), east * ones), names[1]: (list(grid), north * ones)}, grid
    ).to_netcdf(path)
    return path


@pytest.mark.parametrize(("sign", "mmsi"), [(1, "100000001"), (-1, "100000004")])
def test_wind_and_currents_each_tell_such_ships_apart(trail, tmp_path, sign, mmsi):
    ais = write_ais(tmp_path / "ais.csv", SOURCE, voyage(100000004, "TWIN", TRAIL, 2, -0.2 - 0.1j))
    wind = field(tmp_path / "wind.nc", ("u10", "v10"), sign * 3.3, sign * -6.7)
    currents = field(tmp_path / "sea.nc", ("uo", "vo"), sign * 0.1, sign * -0.2, 24, depth=[0.5, 10])
    for guide in {"wind": wind}, {"currents": currents}:
        first = next(iter(seaglint.sources(trail[0], ais, **guide).records()))
        assert (first["mmsi"], first["strength"]) == (mmsi, "strong")
    with pytest.raises(seaglint.UsageError, match=r"--currents .* no uo and vo"):
        seaglint.sources(trail[0], ais, currents=wind)


def test_a_gap_in_ais_is_bridged_and_told(trail, tmp_path):
    ais = write_ais(
        tmp_path / "ais.csv", SOURCE, keep=lambda row: not "05:25" < row.split(" ")[1][:5] < "05:45"
    )
    first = next(iter(seaglint.sources(trail[0], ais).records()))
    assert first["mmsi"] == "100000001" and "no position of it for 2" in first["reason"]


def test_a_platform_at_an_end_outranks_one_beside_the_slick(trail, tmp_path):
    places = {"End": lonlat(99, 57), "Beside": lonlat(120, 160), "Far": lonlat(300, 30)}
    (file := tmp_path / "rigs.csv").write_text(
        "name,lon,lat\n" + "".join(f"{n},{x},{y}\n" for n, (x, y) in places.items())
    )
    found = list(seaglint.sources(trail[0], write_ais(tmp_path / "ais.csv", FAR), platforms=file).records())
    assert [(one["kind"], one["name"], one["strength"]) for one in found][:1] == [
        ("platform", "End", "strong")
    ]
    assert "Far" not in [one["name"] for one in found] and found[0]["answer"].startswith(NONE_FITS)


def test_a_target_at_the_head_is_unidentified_only_if_no_vessel_was_there(tmp_path):
    scan(write_trail(tmp_path / "trail.tif", ship=(165, 255)), maps := tmp_path / "maps", time=SCENE_TIME)
    (dark,) = seaglint.sources(maps, write_ais(tmp_path / "far.csv", FAR)).records()
    assert (dark["kind"], dark["target_id"], dark["strength"]) == ("unidentified", "trail_t1", "strong")
    heard = voyage(100000001, "ALFA", np.append(TRAIL, 165.5 + 255.5j), 0)
    found = seaglint.sources(maps, write_ais(tmp_path / "heard.csv", heard, FAR)).records()
    assert [(one["kind"], one["strength"]) for one in found] == [("vessel", "strong")]
    (target,) = properties(maps / "trail/targets.geojson")
    assert (target["target_id"], target["mmsi"], target["name"]) == ("trail_t1", "100000001", "ALFA")


def test_a_moving_ship_is_matched_where_the_radar_shows_it():
    # Flying north and looking east: a ship that sails east, away from the radar, is shown to the south.
    view = RadarView(flight_deg=0, incidence_deg=38, delay_s=0)
    assert azimuth_shift(8, view) == pytest.approx(-8j * 70, abs=25) and abs(azimuth_shift(8j, view)) < 1e-6
    track = Track("1", "", np.array([-60.0, 60]), np.array([-480, 480 + 0j]))
    targets = [Target(0, 0, 20, view=view)] * 3
    assert list(match_targets(targets, np.array([560j, 0j, -560j]), [track])) == [2]


def test_a_decision_on_a_lead_outlives_later_ais_and_moves_with_its_folder(trail, tmp_path):
    maps, slick_id = trail
    seaglint.sources(maps, write_ais(tmp_path / "ais.csv", SOURCE))
    seaglint.review(maps, {slick_id: "accept:100000001"}, reviewer="Ada")
    assert (rows(maps)[0]["review"], rows(maps)[0]["reviewer"]) == ("accepted", "Ada")
    assert properties(maps / "slicks.geojson")[0]["review"] == ""
    with pytest.raises(seaglint.UsageError, match='no lead "7"'):
        seaglint.review(maps, {slick_id: "reject:7"})
    seaglint.sources(maps, write_ais(tmp_path / "other.csv", FAR))
    (tmp_path / "moved").mkdir()
    shutil.copytree(maps / "trail", tmp_path / "moved/trail")
    seaglint.review(tmp_path / "moved", {})
    for folder in maps, tmp_path / "moved":
        assert [(row["rank"], row["mmsi"], row["review"]) for row in rows(folder)] == [
            ("", "100000001", "accepted")
        ]
    seaglint.review(maps, {slick_id: "undecided:100000001"})
    assert [row["reason"] for row in rows(maps)] == [NONE_FITS]


def test_a_drawn_slick_has_leads_and_a_scene_with_no_hour_says_so(tmp_path):
    ais = write_ais(tmp_path / "ais.csv", SOURCE)
    scan(write_trail(tmp_path / "trail.tif"), maps := tmp_path / "maps", time=SCENE_TIME, blind=np.s_[:])
    draw(
        maps, shapely.LineString(np.column_stack(lonlat(TRAIL.real, TRAIL.imag))).buffer(0.002), scene="trail"
    )
    (lead,) = seaglint.sources(maps, ais).records()
    assert "_drawn_" in lead["slick_id"] and lead["mmsi"] == "100000001"
    scan(tmp_path / "trail.tif", tmp_path / "undated", time="2024-06-01")
    assert "hour is not known" in next(iter(seaglint.sources(tmp_path / "undated", ais).records()))["reason"]


def test_one_bad_file_does_not_stop_the_rest(trail, tmp_path, command):
    write_ais(tmp_path / "ais/good.csv", SOURCE)
    (tmp_path / "ais/bad.csv").write_text("a,b\n1,2\n")
    code, out, said = command("sources", trail[0], "--ais", tmp_path / "ais")
    assert code == 1 and "Strong lead" in out and "bad.csv: no column holds" in said


def test_the_monitor_follows_up_once_when_ais_arrives_later(rule, catalogues, tmp_path):
    served = catalogues()
    for name in ("inbox", "ais"):
        (tmp_path / name).mkdir()
    write_trail(tmp_path / "inbox/trail_20240601T081500.tif")

    def once():
        options = {"inbox": tmp_path / "inbox", "ais": tmp_path / "ais", "land": "none", "daily": False}
        return seaglint.monitor(
            tmp_path / "maps", model=rule, notify=served.webhook, once=True, **options
        ).sent

    assert once() == 1 and NOT_COVERED in served.hooks[0]["message"]
    write_ais(tmp_path / "ais/day.csv", SOURCE, FAR)
    assert once() == 1 and served.hooks[1]["title"].startswith("A lead for the slick")
    assert "Strong lead" in served.hooks[1]["message"] and "100000001" in served.hooks[1]["message"]
    write_ais(tmp_path / "ais/more.csv", NEARER)
    assert once() == 0
    write_trail(tmp_path / "inbox/again_20240601T083000.tif", ship=(5, 5))
    assert once() == 1 and "100000001" in served.hooks[2]["message"] and once() == 0


def test_simulated_ais_names_the_simulated_source_of_each_slick(rule, tmp_path):
    scene, *_ = seaglint.simulate_scenes(tmp_path / "practice")
    ais = scene.with_name("simulated-ais.csv")
    slicks = seaglint.scan(rule, scene, tmp_path / "maps", land="none").slicks
    firsts = [
        one["name"] for one in seaglint.sources(tmp_path / "maps", ais).records() if one.get("rank") == 1
    ]
    assert len(firsts) == len(slicks) >= 3 and all(name.startswith("SIMULATED SOURCE") for name in firsts)
    assert json.loads((tmp_path / "maps/tracks.geojson").read_text())["features"]
