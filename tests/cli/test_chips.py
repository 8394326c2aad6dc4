import json

import seaglint
from seaglint.simulate.scene import write_scene


def test_chips_of_a_product_train_a_model_that_knows_its_tile_size(command, tiny, tiny_folder, tmp_path):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [one.lon, one.lat]},
            "properties": {"class": one.kind, "scene": "pass.SAFE"},
        }
        for one in write_scene(tmp_path / "pass.zip", ["oil", "rain"] * 3)
    ]
    (tmp_path / "drawn.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    scenes, labels = [tmp_path / "pass.zip", tmp_path / "gone.zip"], ["--labels", tmp_path / "drawn.geojson"]
    options = ["--model", tiny_folder, "--land", "none", "--out", tmp_path / "chips"]
    code, out, err = command("chips", *scenes, *labels, *options)
    assert (code, out.splitlines()) == (1, ["15 oil, 15 rain", str(tmp_path / "chips/labels.csv")])
    assert "gone.zip" in err
    model = seaglint.train(tmp_path / "chips", **tiny)
    assert (model.classes, model.tile_km) == (("oil", "rain"), 12)

    watching = ["--model", tiny_folder, "--watch", "OIL", "--miss-rate", 0.1]
    code, out, _ = command("scan", scenes[0], *watching, "--land", "none", "--out", tmp_path / "maps")
    assert (code or 0, "with an alert for oil" in out) == (0, True)
    code, out, _ = command("evaluate", tmp_path / "chips", *watching, "--out", tmp_path / "figures")
    assert (code or 0, "False alerts" in out) == (0, True)
    assert (
        command("scan", scenes[0], "--model", tiny_folder, "--watch", "kelp", "--out", tmp_path / "x")[0] == 2
    )
