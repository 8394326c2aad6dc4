import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import seaglint
from seaglint.errors import SeaglintError, UsageError
from seaglint.simulate.chips import write_chips


def table(path, rows, columns=("path", "label")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    return path


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waves")
    write_chips(folder, 25, classes=("internal_waves",), size_px=96, seed=7)
    return sorted(folder.glob("*/*.png"))


def test_a_new_class_is_added_without_the_old_images(simulated, tiny, waves, tmp_path):
    shutil.copytree(simulated / "train", tmp_path / "old")
    seaglint.train(tmp_path / "old", tmp_path / "base", tile_km=12, background="plain_sea", **tiny)
    shutil.rmtree(tmp_path / "old")
    new = table(tmp_path / "new.csv", [(path, "internal_waves") for path in waves[:15]])
    seaglint.train(new, tmp_path / "more", from_model=tmp_path / "base")

    model = seaglint.load(tmp_path / "more")
    assert model.classes == ("internal_waves", "oil", "plain_sea", "wind_farms")
    assert (model.tile_km, model.background) == (12, ("plain_sea",))
    assert sum(p.best_class == "internal_waves" for p in model.predict(waves[15:])) >= 7
    assert sum(p.best_class == "oil" for p in model.predict(simulated / "test/oil")) >= 8


def test_a_later_label_replaces_an_earlier_one_with_all_its_rows(tiny_model, simulated, tmp_path):
    chips = sorted((simulated / "train/wind_farms").iterdir())
    model = seaglint.train(table(tmp_path / "t.csv", [(c, "turbines") for c in chips]), from_model=tiny_model)
    assert model.classes == ("oil", "plain_sea", "turbines")
    assert len(model.training_index.labels) == 120
    assert {p.best_class for p in model.predict(simulated / "test/wind_farms")} == {"turbines"}


def test_corrections_are_fitted_and_never_calibrate(tiny_model, waves, tmp_path):
    rows = [(path, "internal_waves", "WAHR") for path in waves[:15]]
    model = seaglint.train(
        table(tmp_path / "t.csv", rows, ("path", "label", "Correction")), from_model=tiny_model
    )
    assert model.threshold().n == tiny_model.threshold().n == 120
    assert {p.best_class for p in model.predict(waves[:15])} == {"internal_waves"}
    assert "unchecked" in seaglint.info(model)


def test_old_features_are_not_rounded_again(tiny_model, waves, tmp_path):
    model = seaglint.train(table(tmp_path / "t.csv", [(waves[0], "OIL")]), from_model=tiny_model)
    old, new = (m.members[0].head.anchors.embeddings.decode() for m in (tiny_model, model))
    assert model.classes == tiny_model.classes
    np.testing.assert_array_equal(new[: len(old)], old)


def test_the_command_prints_figures_before_and_after(command, tiny_folder, waves, tmp_path):
    new = table(tmp_path / "t.csv", [(path, "internal_waves") for path in waves[:12]])
    code, out, _ = command("train", new, "--from", tiny_folder, "--out", tmp_path / "m")
    before, after = out.split("After")
    assert code == 0
    assert "on 120 chips" in before and "internal_waves" not in before
    assert "on 132 chips" in after and "internal_waves" in after


def test_chips_of_another_tile_size_are_refused(tiny_model, waves, tmp_path):
    new = table(tmp_path / "t.csv", [(waves[0], "oil", "6,5")], ("path", "label", "tile_km"))
    with pytest.raises(SeaglintError, match=r"6\.5 km across.*--tile-km 12"):
        seaglint.train(new, from_model=tiny_model)


def test_the_recipe_cannot_change_and_must_be_frozen(tiny_model, simulated, tiny):
    with pytest.raises(UsageError, match="Leave out --views"):
        seaglint.train(simulated / "train", from_model=tiny_model, views=8)
    tuned = seaglint.train(simulated / "train", recipe="finetune", epochs=1, device="torch-cpu", **tiny)
    with pytest.raises(UsageError, match="fine-tuned"):
        seaglint.train(simulated / "train", from_model=tuned)


def test_a_table_gives_the_tile_size_and_the_background(simulated, tiny, tmp_path):
    rows = [
        (path, path.parent.name, "8", "yes" if path.parent.name == "plain_sea" or number == 0 else "no")
        for number, path in enumerate(sorted((simulated / "train").glob("*/*")))
    ]
    model = seaglint.train(
        table(tmp_path / "t.csv", rows, ("path", "label", "tile_km", "background")), **tiny
    )
    assert (model.tile_km, model.background) == (8, ("plain_sea",))


def test_another_tile_size_is_refused_before_the_old_embeddings_are_relabelled(tiny_model, simulated):
    with pytest.raises(UsageError, match="--tile-km is 3, but tiny learned from chips of 12 km"):
        seaglint.train(simulated / "test", from_model=tiny_model, tile_km=3)


@pytest.mark.parametrize("stored", ["format-1", "format-2"])
def test_a_stored_model_is_extended_with_its_own_preparation(stored, waves, tmp_path):
    folder = Path(__file__).parents[1] / "model/stored" / stored / "model"
    new = table(tmp_path / "t.csv", [(path, "waves") for path in waves[:15]])
    seaglint.train(new, tmp_path / "m", from_model=folder)
    model = seaglint.load(tmp_path / "m")
    assert model.spec.preparation.method == model.members[0].backbone.preparation == "median_stretch"
    assert sum(p.best_class == "waves" for p in model.predict(waves[15:])) >= 7
