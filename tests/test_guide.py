"""Runs the commands of docs/guide.md, with a tiny backbone, and does by file what the reader does in a page."""

import csv
import json
import re
import shlex
from pathlib import Path

GUIDE = Path(__file__).parents[1] / "docs/guide.md"
TINY = ["--backbone", "test_resnet", "--weights", "random", "--size", "96"]


def labels(tiles):
    return [tile["properties"]["label"] for tile in json.loads(tiles.read_text())["features"]]


def correct_a_tile(tiles):
    collection = json.loads(tiles.read_text())
    tile = next(t for t in collection["features"] if t["properties"]["label"] == "plain_sea")
    tile["properties"]["reviewed_label"] = "plain_sea"
    tiles.write_text(json.dumps(collection))


def name_the_first_cluster(table):
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": "sea_ice" if row["cluster"] == "1" else ""} for row in rows)


def test_the_guide_ends_with_a_model_that_names_the_new_kind(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, after = (Path(maps, "simulated-new/tiles.geojson") for maps in ("maps", "maps-2"))
    for line in re.findall(r"^seaglint (.*)", GUIDE.read_text(), re.MULTILINE):
        words = shlex.split(line)
        if words[0] in ("train", "audit") and "--from" not in words:
            words += TINY
        code, _, err = command(*words)
        assert code == 0, (line, err)
        if words[0] == "scan" and "maps" in words:
            correct_a_tile(before)
        if words[0] == "discover":
            name_the_first_cluster(Path("found/clusters.csv"))

    assert {"oil", "wind_farms", "plain_sea", "unknown"} <= set(labels(before))
    assert labels(after).count("sea_ice") >= 3
    assert labels(after).count("unknown") < labels(before).count("unknown")
    assert list(Path("why").rglob("*.html"))
