import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seaglint
from seaglint.errors import SeaglintError
from seaglint.model.card import card
from seaglint.model.model import Model
from seaglint.model.spec import Manifest

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 70) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
ON_TORCH = {"device": "torch-cpu"}


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return Path(shutil.copytree(tiny_folder, tmp_path / "модель"))


@pytest.fixture(scope="module")
def other(simulated, tiny):
    """Another model, with every kind of fitted part."""
    scores = dict.fromkeys(("react_energy", "mahalanobis", "nearest_neighbour", "distance"), 1)
    return seaglint.train(simulated / "test", seed=7, members=2, scores=scores, **tiny, **ON_TORCH)


def edit(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_a_saved_model_answers_exactly_as_before_once_moved_with_no_cache(
    other, simulated, tmp_path, monkeypatch
):
    other.save(tmp_path / "here")
    (tmp_path / "here").rename(tmp_path / "моя модель")
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path / "empty"))
    loaded = seaglint.load(tmp_path / "моя модель")
    assert loaded.predict(simulated / "test", **ON_TORCH) == other.predict(simulated / "test", **ON_TORCH)
    assert (loaded.fingerprint, loaded.training_index.labels) == (
        other.fingerprint,
        other.training_index.labels,
    )


def test_a_folder_holds_json_safetensors_and_a_card_and_no_path_of_this_machine(tiny_folder, tiny_model):
    assert {path.suffix for path in tiny_folder.glob("[!.]*")} == {".json", ".safetensors", ".md"}
    text = (tiny_folder / "model.json").read_text() + (tiny_folder / "MODEL_CARD.md").read_text()
    assert "at most 1 in 100" in text
    assert tiny_folder.parents[1].name not in text + " ".join(tiny_model.training_index.names)


def test_overwriting_must_be_asked_for_and_spares_the_users_files(other, folder):
    (folder / "notes.txt").write_text("mine")
    earlier = {path.name for path in folder.glob("*.safetensors")}
    with pytest.raises(SeaglintError, match="--overwrite"):
        other.save(folder)
    other.save(folder, overwrite=True)
    seaglint.load(folder).save(folder, overwrite=True)
    assert seaglint.load(folder).fingerprint == other.fingerprint
    assert not earlier & {path.name for path in folder.iterdir()}
    assert (folder / "notes.txt").read_text() == "mine"


def test_two_saves_to_one_folder_at_once_leave_one_whole_model(tiny_model, other, tmp_path):
    for attempt in range(6):
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(
                    partial(Model.save, folder=tmp_path / str(attempt), overwrite=True), (tiny_model, other)
                )
            )
        survivor = seaglint.load(tmp_path / str(attempt))
        assert survivor.fingerprint in (tiny_model.fingerprint, other.fingerprint)
        assert survivor.fingerprint in (tmp_path / str(attempt) / "MODEL_CARD.md").read_text()
        assert len(list(tmp_path.glob(f"{attempt}/[!.]*"))) == 3 + len(survivor.members)


def test_overwriting_a_model_of_an_earlier_release_leaves_none_of_its_arrays(other, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored/format-2/model", tmp_path / "m")
    earlier = set(folder.glob("*.safetensors"))
    other.save(folder, overwrite=True)
    assert seaglint.load(folder).fingerprint == other.fingerprint and not earlier & set(folder.iterdir())


def killed_save(model, folder, renames, overwrite):
    """Save, but die with no clean-up after `renames` files are in place. Whether the save was cut short."""
    calls, rename = count(), Path.replace

    def rename_or_die(path, target):
        if next(calls) >= renames:
            patch.setattr(Path, "unlink", lambda *_, **__: None)
            raise KeyboardInterrupt
        return rename(path, target)

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename_or_die)
        model.save(folder, overwrite)
        return False
    return True


@pytest.mark.parametrize("renames", range(7))
def test_a_save_killed_at_any_point_leaves_a_whole_model(tiny_model, other, folder, renames):
    assert killed_save(other, folder, renames, overwrite=True)
    survivor = seaglint.load(folder)
    assert survivor.fingerprint == (tiny_model if renames < 6 else other).fingerprint
    assert all(member.backbone.weights.file().parent == folder for member in survivor.members)


@pytest.mark.parametrize("renames", range(4))
def test_a_killed_first_save_can_be_repeated_and_leaves_no_litter(other, tmp_path, renames):
    assert killed_save(other, tmp_path, renames, overwrite=False)
    other.save(tmp_path)
    assert [path.name for path in tmp_path.glob(".*")] == [".seaglint.json"]


@pytest.mark.parametrize("pattern", ["model.json", "arrays-*", "backbone-*"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-40])])
def test_a_missing_or_cut_file_is_named(folder, simulated, pattern, damage):
    (file,) = folder.glob(pattern)
    damage(file)
    with pytest.raises(SeaglintError, match=file.name):
        seaglint.load(folder).predict(simulated / "test", **ON_TORCH)


def test_a_newer_format_asks_for_an_upgrade(folder):
    edit(folder, lambda manifest: manifest.update(format_version=99, novelty=True))
    with pytest.raises(SeaglintError, match="newer Seaglint"):
        seaglint.load(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["classes"].reverse(),
        lambda manifest: manifest["classes"].pop(),
        lambda manifest: manifest.update(views=4),
        lambda manifest: manifest.update(turn_views=False),
        lambda manifest: manifest.update(background=["sea"]),
        lambda manifest: manifest["backbones"][0].update(size_px=128),
        lambda manifest: manifest["backbones"][0].update(pooling="last"),
    ],
    ids=["order", "classes", "views", "turn", "background", "size", "pooling"],
)
def test_an_edit_that_would_give_wrong_answers_is_refused(folder, change):
    edit(folder, change)
    with pytest.raises(SeaglintError, match=r"model\.json"):
        seaglint.load(folder)


def test_the_rate_and_the_tile_size_may_be_edited_in_any_editor(folder):
    edit(folder, lambda manifest: manifest.update(false_unknown_rate=0.05, tile_km=5))
    (folder / "model.json").write_text((folder / "model.json").read_text(), "utf-8-sig")
    model = seaglint.load(folder / "model.json")
    assert (model.threshold().rate, model.tile_km) == (0.05, 5)


@pytest.fixture(scope="module")
def scratch(tiny_folder, tmp_path_factory):
    return Path(shutil.copytree(tiny_folder, tmp_path_factory.mktemp("edited") / "m"))


@pytest.mark.parametrize("key", Manifest.model_fields)
@settings(max_examples=15)
@given(value=st.just({}) | JSON)
def test_any_value_in_model_json_gives_one_line_or_a_usable_model(tiny_folder, scratch, key, value):
    shutil.copy(tiny_folder / "model.json", scratch)
    edit(scratch, lambda manifest: manifest.update({key: value}))
    try:
        model = seaglint.load(scratch)
    except SeaglintError as error:
        assert str(scratch) in str(error)
        assert "\n" not in str(error)
    else:
        assert "oil, plain_sea, wind_farms" in card(model)


def test_text_in_a_card_stays_text(tiny_model):
    model = replace(tiny_model, spec=tiny_model.spec.model_copy(update={"background": ("\n```\n<b>",)}))
    assert "<b>" in card(model).split("````")[1]
