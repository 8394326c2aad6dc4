import json
import shutil
import time

import pytest

import seaglint
from seaglint.chips.chip import ReadOptions
from seaglint.reports.ablation import markdown
from seaglint.studies.ablate.runs import AblationRun
from seaglint.training.dataset import read_dataset
from seaglint.training.embeddings import Extraction
from seaglint.training.finetune.checkpoint import Checkpoint
from seaglint.training.fit import FIT, train_val_cal_split
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import load_recipe
from seaglint.training.run import TrainingRun

MARKUP = "<img src=x onerror=alert(1)>"
FIGURES = ("open_set_accuracy", "closed_set_accuracy", "auroc", "unknown_recall", "false_unknown_rate")


@pytest.fixture(scope="module")
def brief(tiny):
    return tiny | {
        "copies": 0,
        "epochs": 2,
        "batch_size": 8,
        "device": "torch-cpu",
        "false_unknown_rate": 0.1,
    }


@pytest.fixture(scope="module")
def run(simulated, brief, tmp_path_factory):
    """One whole ablation, with the training runs and the views of test chips that it asked for."""
    folder, runs, views = tmp_path_factory.mktemp("ablation"), [], []
    tune, extract = AblationRun.tune, Extraction.__call__

    def tuning(training_run, start, number, part, decays):
        runs.append((number, training_run.recipe.jitter > 0, decays))
        return tune(training_run, start, number, part, decays)

    def extracting(self, samples, count, what):
        views.extend([count] * (what == "Testing"))
        return extract(self, samples, count, what)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLINT_CACHE", str(cache := tmp_path_factory.mktemp("cache")))
        patch.setattr(AblationRun, "tune", tuning)
        patch.setattr(Extraction, "__call__", extracting)
        ablation = seaglint.ablate(simulated / "train", simulated / "test", folder, max_views=4, **brief)
    return ablation, folder, runs, views, cache


def test_rows_share_four_training_runs_and_see_no_more_views_than_they_need(run):
    ablation, folder, runs, views, cache = run
    flat = ablation.to_pandas().set_index(["table", "name"])
    assert flat.auroc_low["scores", "Energy"] == ablation.row("scores", "Energy")["auroc"]["low"]
    assert runs == [
        (0, False, [0]),
        (0, True, [0, 0.9, 0.95, 0.99, 0.995]),
        (1, True, [0.99]),
        (2, True, [0.99]),
    ]
    # In so few steps, decays 0.95 and 0.995 give the same weights, which are described once.
    assert views == [1, 1, 4, 4, 4, 4, 4]
    cost = ablation.row("steps", "+ ensemble of 3")["cost"]
    assert (cost["training_runs"], cost["passes_per_chip"]) == (3, 12)
    assert json.loads((folder / "ablation.json").read_text()) == ablation.results
    assert not list((cache / "checkpoints").iterdir())


def test_the_ensemble_row_is_what_train_and_evaluate_give(run, simulated, brief):
    method = {"head": "linear", "scores": {"react_energy": 1}, "ema": 0.99, "pooling": "last"}
    model = seaglint.train(simulated / "train", recipe="finetune", views=4, members=3, **method, **brief)
    evaluation = seaglint.evaluate(model, simulated / "test", device="torch-cpu", all_views=True)
    row = run[0].row("steps", "+ ensemble of 3")
    for name in FIGURES:
        assert row[name]["value"] == pytest.approx(getattr(evaluation, name)), name


def test_rows_before_react_miss_every_unknown_chip(run):
    for name in ("Base", "+ augmentation", "+ EMA"):
        row = run[0].row("steps", name)
        assert row["open_set_accuracy"]["value"] == pytest.approx(
            row["closed_set_accuracy"]["value"] * 30 / 38
        )
        assert row["auroc"] is None


def test_a_step_is_compared_with_the_one_before_and_other_rows_with_the_reports_choice(run):
    ablation = run[0]
    before, row = ablation.row("steps", "+ EMA"), ablation.row("steps", "+ ReAct and energy")
    gain = row["open_set_accuracy"]["value"] - before["open_set_accuracy"]["value"]
    assert row["against"] == "+ EMA"
    assert row["difference"]["open_set_accuracy"]["value"] == pytest.approx(gain)
    assert [row["against"] for row in ablation.results["tables"]["ema"]["rows"]] == [
        "0.99",
        "0.99",
        None,
        "0.99",
    ]
    assert ablation.row("views", "64")["not_run"] == "--max-views is 4"


def test_a_stopped_run_resumes_to_the_same_figures_and_still_counts_its_time(
    run, simulated, brief, monkeypatch
):
    save, epochs = Checkpoint.save, []

    def saving(checkpoint, losses):
        epochs.append(len(losses))
        first = len(epochs) == 1
        time.sleep(2 * first)
        save(checkpoint, losses)
        if len(epochs) in (1, 3):
            raise KeyboardInterrupt

    def again():
        return seaglint.ablate(simulated / "train", simulated / "test", max_views=4, members=1, **brief)

    monkeypatch.setattr(Checkpoint, "save", saving)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            again()
    resumed = again()
    assert epochs == [1, 2, 1, 2]
    assert resumed.row("steps", "Base")["cost"]["training_seconds"] > 2
    for name in FIGURES:
        assert resumed.row("views", "4")[name] == run[0].row("views", "4")[name]


def test_a_frozen_recipe_says_what_does_not_apply_and_names_stay_text(simulated, tmp_path, command, page):
    data, out = shutil.copytree(simulated, tmp_path / "data"), tmp_path / "out"
    (data / "train/oil").rename(data / "train" / MARKUP)
    (data / "test/oil").rename(data / "test" / MARKUP)
    (data / "test/unknown").rename(data / "test/<b>new")
    (data / "test/plain_sea/<i>broken.png").write_text("no picture")
    flags = "--recipe quick --backbone test_resnet --weights random --size 64 --copies 20 --max-views 2"
    code, printed, _ = command(
        "ablate", data / "train", data / "test", "--out", out, "--device", "torch-cpu", *flags.split()
    )
    results = json.loads((out / "ablation.json").read_text())
    assert code == 1
    assert printed == markdown(results) + "\n"
    assert "| Base | 96.4 |" in printed
    assert "Not run (0.9, 0.95, 0.99, 0.995): the backbone is frozen" in printed
    assert "<b>" not in printed
    assert (results["chips"]["known"], results["chips"]["unknown"]) == (30, 8)

    page.goto((out / "report.html").as_uri())
    text = page.inner_text("main")
    assert all(name in text for name in (MARKUP, "<b>new", "<i>broken.png"))
    assert page.locator("img, b, i").count() == 0
    assert page.locator("#scores tbody tr").count() == 6


def test_the_reports_threshold_rejects_the_asked_share_of_the_fitted_chips(simulated, brief, tmp_path):
    dataset = read_dataset([simulated / "train"], ReadOptions())
    training_run = TrainingRun(dataset, LabelSpace.of(dataset.labels, [], {}), load_recipe())
    part = train_val_cal_split(training_run.training_index(), training_run.label_space, 0)
    fitted = [
        f"{one.path},{one.label}" for one, side in zip(dataset.examples, part, strict=True) if side == FIT
    ]
    (tmp_path / "fitted.csv").write_text("\n".join(["path,label", *fitted]))
    frozen = brief | {"epochs": 0, "false_unknown_rate": 0.25}
    ablation = seaglint.ablate(simulated / "train", tmp_path / "fitted.csv", max_views=1, **frozen)
    rejected = ablation.row("threshold", "Training chips (the report)")["false_unknown_rate"]["value"]
    assert rejected == pytest.approx(0.25, abs=1.5 / len(fitted))
    assert f"{len(fitted)} of {len(fitted)} test chips are among" in ablation.results["warnings"][0]


@pytest.mark.parametrize(("wrong", "message"), [({"max_views": 65}, "1 to 64"), ({"views": 8}, "each row")])
def test_a_wrong_call_is_refused_before_any_chip_is_read(wrong, message):
    with pytest.raises(seaglint.UsageError, match=message):
        seaglint.ablate("absent", "absent", **wrong)


def test_earlier_results_are_not_overwritten(run, simulated):
    with pytest.raises(seaglint.SeaglintError, match="--overwrite"):
        seaglint.ablate(simulated / "train", simulated / "test", run[1])
