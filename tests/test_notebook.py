"""Runs the example notebook's cells, on a tiny backbone."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples/monthly-map.ipynb"


def test_the_notebook_ends_with_a_map_of_oil_for_each_month(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {}
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            names["settings"] = tiny
    assert len(names["validation"].folds) == 3
    assert "Each fold" in names["validation"]._repr_html_()
    assert names["oil"].time.dt.month.values.tolist() == [5, 6]
    assert (names["oil"].max(["lat", "lon"]) > 0).all()
