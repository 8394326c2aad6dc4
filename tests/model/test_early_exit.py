import csv
import io
import json
import shutil

import numpy as np
import pytest

import seaglint
from seaglint.model.options import PredictOptions
from seaglint.runtime.openvino import int8
from seaglint.runtime.openvino.network import OpenVinoNetwork
from seaglint.simulate.chips import write_chips
from seaglint.training import quantise as quicken


@pytest.fixture(scope="module")
def ensemble(simulated, tiny):
    return seaglint.train(simulated / "train", views=8, members=2, **tiny)


@pytest.fixture
def passes(monkeypatch):
    """The number of images that each call of a network is given."""
    counts, run = [], OpenVinoNetwork.__call__
    monkeypatch.setattr(
        OpenVinoNetwork, "__call__", lambda self, images: counts.append(len(images)) or run(self, images)
    )
    return counts


def test_plain_chips_take_one_pass_and_no_pass_is_run_twice(ensemble, simulated, passes):
    early = ensemble.predict(simulated / "test", device="cpu")
    assert sum(passes) == sum(p.passes for p in early) < 8 * len(early)
    assert min(p.passes for p in early) == 1
    passes.clear()
    whole = ensemble.predict(simulated / "test", device="cpu", all_views=True)
    assert sum(passes) == 16 * len(whole)
    assert sum(a.label != b.label for a, b in zip(early, whole, strict=True)) <= 1


def test_a_chip_s_answer_does_not_depend_on_its_batch(ensemble, simulated):
    for together in ensemble.predict(simulated / "test")[::5]:
        (alone,) = ensemble.predict([together.path])
        assert (alone.passes, alone.score) == (together.passes, pytest.approx(together.score, abs=1e-3))


def test_the_exits_are_stored_and_the_flag_skips_them(ensemble, simulated, tmp_path, command):
    ensemble.save(tmp_path / "model")
    for flags in ([], ["--all-views"]):
        _, out, _ = command("predict", simulated / "test", "--model", tmp_path / "model", *flags)
        expected = [p.score for p in ensemble.predict(simulated / "test", all_views=bool(flags))]
        found = [float(row["score"]) for row in csv.DictReader(io.StringIO(out))]
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert (
        ensemble.threshold().scores.tolist()
        != ensemble.threshold(PredictOptions(all_views=True)).scores.tolist()
    )


def test_a_recipe_without_early_exit_runs_every_view(simulated, tiny):
    model = seaglint.train(simulated / "test", views=3, early_exit=False, **tiny)
    assert {p.passes for p in model.predict(simulated / "test")} == {3}


@pytest.fixture(scope="module")
def any_int8():
    """A tiny network is neither large enough for int8 nor faster in it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SEAGLINT_PRECISION", raising=False)
        patch.setattr(quicken, "LEAST_WEIGHT_BYTES", 0)
        patch.setattr(quicken, "MOST_EXTRA_PASSES", 1)
        patch.setattr(quicken, "MOST_CHANGED", 0.05)
        patch.setattr(int8, "LEAST_SPEED_UP", 0)
        yield


@pytest.fixture(scope="module")
def int8_folder(any_int8, simulated, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8") / "model"
    seaglint.train(simulated / "train", folder, device="cpu", **tiny | {"backbone": "test_vit"})
    return folder


def scores(folder, simulated, **options):
    return np.array([p.score for p in seaglint.load(folder).predict(simulated / "test", **options)])


def test_int8_answers_plain_chips_and_floating_point_the_unknown(int8_folder, simulated):
    model = seaglint.load(int8_folder)
    fast, exact = (model.predict(simulated / "test", device="cpu", all_views=flag) for flag in (False, True))
    rough = [a.score != pytest.approx(b.score, abs=1e-4) for a, b in zip(fast, exact, strict=True)]
    unknown = [p.label == "unknown" for p in fast]
    assert [p.label for p in fast] == [p.label for p in exact]
    assert rough == [p.int8 for p in fast]
    assert any(rough) and any(unknown) and not np.logical_and(rough, unknown).any()
    assert (
        model.threshold(PredictOptions(0.5, device="cpu")).score
        != model.threshold(PredictOptions(0.5, device="torch-cpu")).score
    )


@pytest.mark.parametrize("why", ["slower", "unsound", "f32"])
def test_a_machine_that_int8_does_not_suit_answers_in_floating_point(
    int8_folder, simulated, monkeypatch, tmp_path, why
):
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path))
    if why == "slower":
        monkeypatch.setattr(int8, "LEAST_SPEED_UP", 1e9)
    elif why == "unsound":
        # As if this CPU's int8 sums went wrong.
        read = int8.load_file
        monkeypatch.setattr(int8, "load_file", lambda path: read(path) | {"probe": -read(path)["probe"]})
    else:
        monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    exact = scores(int8_folder, simulated, device="cpu", all_views=True)
    assert scores(int8_folder, simulated, device="cpu") == pytest.approx(exact, abs=1e-4)
    model = seaglint.load(int8_folder)
    assert (
        model.threshold(PredictOptions(0.5)).score
        == model.threshold(PredictOptions(0.5, all_views=True)).score
    )


def test_int8_layers_give_the_same_features_as_convolutions(int8_folder):
    (file,), images = int8_folder.glob("int8-*"), np.random.default_rng(0).normal(size=(4, 1, 64, 64))
    products, convolutions = (int8._read(file, flag) for flag in (False, True))
    assert "MatMul" not in {node.get_type_name() for node in convolutions.get_ops()}
    one, other = (OpenVinoNetwork.of(graph, True)(images.astype("f")) for graph in (products, convolutions))
    assert np.linalg.norm(one - other) < 0.02 * np.linalg.norm(one)


def test_making_int8_prints_nothing_among_the_results(any_int8, simulated, tmp_path, command):
    flags = ("--backbone", "test_resnet", "--weights", "random", "--size", 32, "--copies", 0)
    code, out, err = command("train", simulated / "test", "--out", tmp_path, "--device", "cpu", *flags)
    assert (code, "Making an int8 network." in err) == (0, True) and out.startswith("Held-out accuracy")


def test_int8_that_saves_nothing_is_left_out(any_int8, simulated, tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(quicken, "MOST_EXTRA_PASSES", -1)
    model = seaglint.train(simulated / "train", tmp_path, device="cpu", **tiny)
    assert model.exits == () and not [*tmp_path.glob("int8-*")]


def test_an_extended_model_keeps_int8_and_calibrates_it_on_all_its_chips(int8_folder, tmp_path):
    write_chips(tmp_path / "new", 15, classes=("rain",), size_px=96, seed=5)
    model = seaglint.train(tmp_path / "new", from_model=int8_folder, device="cpu")
    rough, exact = (opinion.scores.ravel() for opinion in (model.calibration.int8, model.calibration.opinion))
    assert len(rough) == 135 and np.corrcoef(rough, exact)[0, 1] > 0.8


@pytest.mark.parametrize("harm", ["missing", "damaged", "unlisted"])
def test_a_harmed_int8_file_is_named(int8_folder, simulated, tmp_path, harm):
    folder = shutil.copytree(int8_folder, tmp_path / "model")
    (file,), manifest = folder.glob("int8-*"), folder / "model.json"
    if harm == "unlisted":
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"int8_sha256": None}))
    else:
        file.unlink() if harm == "missing" else file.write_bytes(b"x")
    with pytest.raises(seaglint.SeaglintError, match=(manifest if harm == "unlisted" else file).name):
        scores(folder, simulated, device="cpu")


def test_an_extension_can_give_up_early_exit_and_with_it_int8(int8_folder, simulated):
    model = seaglint.train(simulated / "test", from_model=int8_folder, early_exit=False)
    assert (model.exits, model.int8, model.calibration.int8) == ((), None, None)
    with pytest.raises(seaglint.UsageError, match="Leave out --no-flips"):
        seaglint.train(simulated / "test", from_model=int8_folder, flips=False)


def test_int8_without_early_exit_is_refused(simulated):
    with pytest.raises(seaglint.UsageError, match="Add --early-exit"):
        seaglint.train(simulated / "test", recipe="paper", int8=True)
