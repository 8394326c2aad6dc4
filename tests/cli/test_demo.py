import json
from pathlib import Path


def test_the_demo_trains_evaluates_and_ends_with_a_scan(command, tmp_path):
    tiny = ("--backbone", "test_resnet", "--weights", "random", "--size", 64)
    code, out, _ = command("demo", "--out", tmp_path / "demo", *tiny)
    page = Path(out.splitlines()[-1])
    assert code == 0
    assert (
        page.name == "report.html" and json.loads(page.with_name("scan.json").read_text())["status"] == "done"
    )
    assert json.loads(page.with_name("slicks.geojson").read_text())["features"] and "km long" in out
    # Eight classes: chance is 0.125.
    assert json.loads((tmp_path / "demo/evaluation/metrics.json").read_text())["closed_set_accuracy"] > 0.5

    code, _, err = command("demo", "--out", tmp_path / "demo", *tiny)
    assert code == 1 and "--overwrite" in err
