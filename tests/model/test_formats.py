"""Models stored by earlier releases, which must open and answer as they did."""

import json
from pathlib import Path

import pytest

import seaglint
from seaglint.model.options import PredictOptions
from seaglint.model.spec import FORMAT_VERSION
from seaglint.openset.early_exit import Stage


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_model_gives_the_answers_that_it_gave(version, monkeypatch):
    monkeypatch.setenv("SEAGLINT_PRECISION", "f32")
    folder = Path(__file__).parent / "stored" / f"format-{version}"
    answers = {Path(p.path).name: p for p in seaglint.load(folder / "model").predict(folder / "simulated")}
    expected = json.loads((folder / "answers.json").read_text())
    assert answers.keys() == expected.keys()
    for name, then in expected.items():
        assert answers[name].label == then.pop("label")
        now = {key: getattr(answers[name], key) for key in then}
        assert now == pytest.approx(then, rel=0.01, abs=0.02)


def test_a_stored_int8_network_still_answers_plain_chips(monkeypatch):
    monkeypatch.delenv("SEAGLINT_PRECISION", raising=False)
    monkeypatch.setattr("seaglint.runtime.openvino.int8.LEAST_SPEED_UP", 0)
    folder = Path(__file__).parent / "stored/format-2"
    model, then = seaglint.load(folder / "model"), json.loads((folder / "answers.json").read_text())
    assert model.replay(PredictOptions(device="cpu"))[2].count(Stage(1, 1, int8=True))
    answers = model.predict(folder / "simulated", device="cpu")
    assert {Path(p.path).name: p.label for p in answers} == {name: one["label"] for name, one in then.items()}
