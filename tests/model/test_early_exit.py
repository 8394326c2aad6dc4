import csv
import io

import pytest

import seaglint
from seaglint.model.options import PredictOptions
from seaglint.runtime.openvino.network import OpenVinoNetwork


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


def test_plain_chips_take_one_view_and_no_pass_is_run_twice(ensemble, simulated, passes):
    early = ensemble.predict(simulated / "test", device="cpu")
    assert sum(passes) == sum(p.passes for p in early) < 8 * len(early)
    assert min(p.passes for p in early) == 2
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


def test_an_extension_can_give_up_early_exit_and_nothing_else(tiny_model, simulated):
    assert tiny_model.exits
    assert seaglint.train(simulated / "test", from_model=tiny_model, early_exit=False).exits == ()
    with pytest.raises(seaglint.UsageError, match="Leave out --no-flips"):
        seaglint.train(simulated / "test", from_model=tiny_model, flips=False)
