import json

from seaglint.api.scan import scan


def test_alerts_come_first_whatever_class_wins_and_across_scenes(rule, raster, sea, tmp_path):
    first, second = sea(120, 600), sea(120, 120)
    first[10:30, 10:30] *= 10
    first[10:20, 130:150] /= 20
    first[10:25, 250:265] = 0.0316 * 0.33
    first[10:30, 490:510] *= 10
    first[60:80, 490:510] /= 20
    second[10:60, 10:60] /= 20
    scenes = [raster(first, "a.tif"), raster(second, "b.tif")]
    result, _ = scan(rule, scenes, tmp_path / "out", overlap=0, land="none", watch="oil")
    assert [tile["properties"]["alert"] for tile in result.tiles] == [False, True, True, False, True]
    findings = json.loads((tmp_path / "out/findings.geojson").read_text())["features"]
    assert [tuple(f["properties"][name] for name in ("scene", "label", "alert")) for f in findings] == [
        ("b", "oil", True),
        ("a", "unknown", True),
        ("a", "oil", True),
        ("a", "plain_sea", True),
        ("a", "unknown", False),
    ]
    assert result.features == findings[1:]


def test_a_finished_scan_is_resumed_only_for_the_same_alert(rule, raster, sea, tmp_path):
    job = (rule, raster(sea(120, 120)), tmp_path / "out")
    assert "alert" not in scan(*job, land="none")[0].tiles[0]["properties"]
    assert "another --watch" in scan(*job, land="none", watch="oil")[0].problem
    scan(*job, land="none", watch="oil", overwrite=True)
    assert scan(*job, land="none", watch="oil")[0].skipped
    assert "another --miss-rate" in scan(*job, land="none", watch="oil", miss_rate=0.2)[0].problem
