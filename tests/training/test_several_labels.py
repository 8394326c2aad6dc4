import numpy as np
import pytest
from PIL import Image

import seaglint
from seaglint.errors import UsageError
from seaglint.model.options import PredictOptions
from seaglint.openset.label_cuts import FALSE_LABEL_RATE, fit_cuts


def sea(label, seed):
    """Speckle with a dark band, bright dots or both: plain even to a random backbone."""
    pixels = np.random.default_rng([seed, len(label)]).normal(100, 4, (64, 64))
    if "band" in label:
        pixels[22:40] *= 0.45
    if "dots" in label:
        pixels[3::8, 3::8] *= 2.2
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.fixture
def train(tiny, tmp_path):
    def run(labels, **options):
        for number, label in enumerate(labels):
            Image.fromarray(sea(label, number)).save(tmp_path / f"{number}.png")
        rows = (f"{number}.png,{label}\n" for number, label in enumerate(labels))
        (tmp_path / "t.csv").write_text("".join(["path,label\n", *rows]))
        seaglint.train(tmp_path / "t.csv", tmp_path / "m", **tiny | options)
        return seaglint.load(tmp_path / "m")

    return run


def labels_of(model, label):
    return [
        set(p.labels) for p in model.predict([sea(label, n) for n in range(200, 210)], false_unknown_rate=0)
    ]


@pytest.mark.parametrize("background", ["plain", ()])
def test_a_model_trained_on_single_labels_names_both_parts_of_a_mixture(train, background):
    model = train(["band", "dots", "plain"] * 20, background=background, copies=200)
    assert set(model.spec.label_cuts) == {"band", "dots"}
    assert labels_of(model, "band;dots").count({"band", "dots"}) >= 8
    assert all(labels_of(model, label).count({label}) >= 8 for label in ("band", "dots", "plain"))


def test_chips_with_several_labels_teach_each_and_calibrate_each(train):
    model = train(["band", "dots;band", "plain;dots", "plain"] * 12, background="plain", copies=0)
    assert model.classes == ("band", "dots", "plain")
    assert model.calibration.present.sum(0).tolist() == [24, 24, 12]
    answer = model.predict(sea("band;dots", 99), watch=["band", "dots"], false_unknown_rate=0)[0]
    assert sorted(answer.row(model.classes)["labels"].split(";")) == list(answer.alerts) == ["band", "dots"]
    assert answer.labels[0] == answer.label


def test_of_two_classes_that_never_came_together_a_chip_gets_one(train):
    assert train(["band", "dots"] * 10).spec.label_cuts == {}


def test_paper_stays_single_label_and_says_so(train, caplog):
    quick = {"size": 16, "epochs": 1, "members": 1, "views": 1, "copies": 0, "device": "torch-cpu"}
    model = train(["band", "dots", "plain", "band;dots"] * 12, recipe="paper", **quick)
    assert "paper is single-label. Left out 12 chips" in caplog.text
    assert "one a chip (single-label)" in seaglint.info(model)


def test_the_cuts_give_new_chips_a_false_second_label_at_about_the_stated_rate():
    rng = np.random.default_rng(0)
    present = np.eye(5, dtype=bool)[rng.integers(5, size=8000)]
    outputs = (2 * present + rng.normal(0, 0.3, present.shape)).astype(np.float32)
    cuts = fit_cuts(outputs[:4000], present[:4000], np.ones(5, bool))
    false = ((outputs > cuts) & ~present)[4000:].any(1)
    assert false.mean() == pytest.approx(FALSE_LABEL_RATE, rel=0.2)


def test_a_simulated_class_is_learned_and_sets_only_its_own_cuts(command, simulated, tiny_folder, tmp_path):
    more = ("--from", tiny_folder, "--simulate", "Internal waves", "--simulate", "oil")
    code, out, err = command("train", simulated / "test", *more, "--out", tmp_path / "more")
    assert code == 0, err
    assert "learned from simulation alone" in out
    model = seaglint.load(tmp_path / "more")
    assert (model.spec.simulated, model.only_simulated) == (("internal_waves", "oil"), ("internal_waves",))
    oil, waves = (model.watch(PredictOptions(watch=name)).watches[0] for name in ("oil", "internal_waves"))
    assert (model.threshold().n, oil.misses.n, waves.misses.n) == (150, 50, 80)
    assert "simulated internal_waves" in waves.promise() and "simulated" not in oil.promise()


def test_simulated_oil_alone_promises_no_miss_rate(train):
    model = train(["dots", "plain"] * 10, background="plain", simulate="oil", planted=10)
    with pytest.raises(UsageError, match='no "oil" chip was held out'):
        model.predict(sea("band", 0), watch="oil")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulate": "oil"}, "chips of plain sea"),
        ({"simulate": "whales"}, "--simulate.*internal_waves"),
        ({"simulate": "oil", "recipe": "finetune"}, "frozen backbone"),
    ],
)
def test_what_cannot_be_simulated_is_refused(train, options, cause):
    with pytest.raises(UsageError, match=cause):
        train(["band", "band;dots"] * 5, **options)
