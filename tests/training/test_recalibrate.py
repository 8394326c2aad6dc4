import numpy as np
import pytest
from PIL import Image

import seaglint
from seaglint.errors import SeaglintError, UsageError
from seaglint.model.options import PredictOptions
from seaglint.simulate.chips import write_chips


def other_sea(folder, count, seed):
    """Known classes under stripes that the model never met."""
    write_chips(folder, count, classes=("oil", "plain_sea"), size_px=96, seed=seed)
    for file in folder.glob("*/*.png"):
        stripes = np.where(np.arange(96) % 12 < 6, 1.5, 0.7)
        Image.fromarray((np.asarray(Image.open(file)) * stripes).clip(1, 255).astype(np.uint8)).save(file)
    return folder


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return other_sea(tmp_path_factory.mktemp("own"), 50, 5)


def test_the_rate_holds_again_on_the_users_sea_and_no_score_changes(command, tiny_folder, own, tmp_path):
    options = ("--from", tiny_folder, "--recalibrate", "--false-unknown-rate", 0.1, "--out", tmp_path / "m")
    code, out, _ = command("train", own, *options)
    assert code == 0 and "recalibrated on" in out
    base, model, new = (
        seaglint.load(tiny_folder),
        seaglint.load(tmp_path / "m"),
        other_sea(tmp_path / "new", 50, 6),
    )
    before, after = (
        base.predict(new, false_unknown_rate=0.1, all_views=True),
        model.predict(new, all_views=True),
    )
    assert [p.score for p in before] == [p.score for p in after]
    assert sum(p.label == "unknown" for p in before) > 50
    assert 2 <= sum(p.label == "unknown" for p in after) <= 20
    assert model.fingerprint != base.fingerprint
    held_out = [model.watch(PredictOptions(watch=name)).watches[0].misses.n for name in ("oil", "wind_farms")]
    assert held_out == [50, 40]


def test_training_chips_and_corrections_do_not_recalibrate(tiny_model, simulated, own, tmp_path, caplog):
    rows = [f"{path},oil,{int(number < 7)}" for number, path in enumerate(sorted(own.glob("oil/*")))]
    rows += [f"{path},oil,0" for path in sorted(simulated.glob("train/oil/*"))[:5]]
    (tmp_path / "t.csv").write_text("\n".join(["path,label,correction", *rows]))
    assert seaglint.train(tmp_path / "t.csv", from_model=tiny_model, recalibrate=True).threshold().n == 43
    assert "5 chips that are training chips" in caplog.text and "7 chips that are corrections" in caplog.text
    with pytest.raises(SeaglintError, match="too few chips"):
        seaglint.train(simulated / "train", from_model=tiny_model, recalibrate=True)


def test_what_recalibration_cannot_do_is_refused(tiny_model, own, tmp_path):
    with pytest.raises(UsageError, match="--from"):
        seaglint.train(own, recalibrate=True)
    with pytest.raises(UsageError, match="Leave out --views"):
        seaglint.train(own, from_model=tiny_model, recalibrate=True, views=1)
    with pytest.raises(SeaglintError, match='no class "rain"'):
        seaglint.train(
            write_chips(tmp_path, 3, classes=["rain"], size_px=32), from_model=tiny_model, recalibrate=True
        )
