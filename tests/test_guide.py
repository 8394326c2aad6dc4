"""Runs the commands of docs/guide.md, on a tiny backbone. Steps in a page are done by file."""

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


def name_every_row(table):
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": "sea_ice"} for row in rows)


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
            name_every_row(Path("found/clusters.csv"))

    assert {"oil", "wind_farms", "plain_sea"} <= set(labels(before))
    assert "sea_ice" not in labels(before) and "sea_ice" in labels(after)
    assert list(Path("why").rglob("*.html"))
