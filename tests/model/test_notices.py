"""What a model tells a Python caller, as it tells the command line."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import seaglint
from seaglint.chips.chip import ReadOptions
from seaglint.model.reading import differences
from seaglint.model.spec import ChipProfile


@pytest.fixture
def model(tiny_model):
    """One that has not yet warned of anything."""
    fresh = replace(tiny_model)
    fresh._encoders.update(auto=tiny_model.encoders())
    return fresh


@pytest.fixture
def chip(simulated):
    with Image.open(min((simulated / "test/oil").iterdir())) as image:
        return np.asarray(image)


@pytest.mark.parametrize("asked", [{"false_unknown_rate": 0.001}, {"watch": "oil", "miss_rate": 0.001}])
def test_a_rate_that_the_held_out_chips_cannot_support_is_warned_of_once(model, chip, caplog, asked):
    model.predict(chip)
    assert not caplog.messages
    model.predict(chip, **asked), model.predict(chip, **asked)
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "lowest rate" in record.message


def test_training_warns_of_such_a_rate_too(simulated, tiny, caplog):
    seaglint.train(simulated / "test", **tiny | {"copies": 0})
    assert "1% needs 99" in caplog.text


def test_chips_of_another_size_are_warned_of_once_and_chips_in_other_units_not_at_all(model, chip, caplog):
    assert model.spec.preparation.found == ChipProfile(units=("amplitude",), bands=(), side_px=(96, 96))
    model.predict([chip, chip[:60, :60]])
    assert not caplog.messages
    model.predict([20 * np.log10(chip / np.float32(900) + 0.01)] * 2 + [np.tile(chip, (3, 3))] * 2)
    (size,) = caplog.messages
    assert "288 px across, but the model's training chips were 96 px" in size


def test_another_band_is_named_and_a_model_with_no_profile_recalls_its_options(tiny_model):
    chip = seaglint.Chip(np.ones((96, 96), np.float32), np.ones((96, 96), bool), band="VH")
    found = ChipProfile(units=("amplitude",), bands=("VV",), side_px=(96, 96))
    for change, expected in (
        ({"found": found}, "is VH, but the model was trained on VV"),
        ({"units": "power"}, "taken to be amplitude, but the model was trained with --units power"),
        ({"found": None, "units": "db"}, "--units db"),
    ):
        trained = tiny_model.spec.preparation.model_copy(update=change)
        ((_, message),) = differences(trained, ReadOptions(), chip, "a.tif")
        assert expected in message


def test_every_watched_class_raises_its_own_alerts(model, simulated):
    both = model.predict(simulated / "test", watch=["wind farms", "oil"])
    for name in ("oil", "wind_farms"):
        alone = model.predict(simulated / "test", watch=name)
        assert [name in one.alerts for one in both] == [one.alert for one in alone]
        assert 0 < sum(one.alert for one in alone) < sum(one.alert for one in both)
    assert both.to_pandas()["alert"].tolist() == [bool(one.alerts) for one in both]


def test_a_notebook_shows_a_models_figures_and_its_users_text_as_text(model):
    page = replace(
        model, name="<b>", spec=model.spec.model_copy(update={"classes": ("<i>", "b", "c")})
    )._repr_html_()
    assert "Held-out accuracy" in page and "amplitude, 96 px" in page and "&lt;i&gt;" in page
    assert "<b>" not in page and "<i>" not in page
