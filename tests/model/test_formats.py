"""Models stored by earlier releases, which must open and answer as they did."""

import json
from pathlib import Path

import pytest

import seaglint
from seaglint.model.spec import FORMAT_VERSION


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
