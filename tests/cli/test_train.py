import shutil

import pytest
from PIL import Image

import seaglint


@pytest.fixture
def train(command, simulated, tiny, tmp_path):
    flags = [word for name, value in tiny.items() for word in (f"--{name}", value)]

    def run(*more, data=simulated / "test"):
        return command("train", data, "--out", tmp_path / "m", "--device", "torch-cpu", *flags, *more)

    return run


def test_training_ends_with_its_accuracy_each_recall_and_the_promise(train, command, tmp_path):
    code, out, err = train("--background", "Plain_Sea", "--tile-km", 5, "--false-unknown-rate", 0.1)
    model = seaglint.load(tmp_path / "m")
    assert (code, model.background, model.tile_km) == (0, ("plain_sea",), 5)
    assert "Held-out accuracy" in out
    assert all(f"\n{name} " in out for name in ("oil", "plain_sea", "wind_farms"))
    assert "at most 10 in 100" in out.splitlines()[-1]
    assert 'Left out 8 chips labelled "unknown"' in err
    code, described, _ = command("info", tmp_path / "m")
    assert code == 0
    assert out.split("\n", 1)[1] in described


def test_unusable_files_are_named_and_the_model_is_still_saved(train, simulated, tmp_path):
    data = shutil.copytree(simulated / "test", tmp_path / "data")
    (data / "oil" / "broken.png").write_text("not a picture")
    Image.new("L", (96, 96), 7).save(data / "oil" / "flat.png")
    code, _, err = train(data=data)
    assert (code, "broken.png" in err, "flat.png" in err) == (1, True, True)
    assert len(seaglint.load(tmp_path / "m").training_index.labels) == 30


def test_a_taken_folder_is_refused_before_any_work(train, tiny_folder, tmp_path):
    shutil.copytree(tiny_folder, tmp_path / "m")
    code, _, err = train()
    assert (code, len(err.splitlines()), "--overwrite" in err) == (1, 1, True)
    assert len(seaglint.load(tmp_path / "m").training_index.labels) == 120
    assert train("--overwrite")[0] == 0
    assert len(seaglint.load(tmp_path / "m").training_index.labels) == 30


def test_one_class_is_refused(train, simulated, tmp_path):
    shutil.copytree(simulated / "test" / "oil", tmp_path / "data" / "oil")
    code, _, err = train(data=tmp_path / "data")
    assert (code, "two or more classes" in err) == (1, True)


@pytest.mark.parametrize(
    "wrong",
    [
        "--views 65",
        "--recipe fast",
        "--tile-km 0",
        "--background sea",
        "--absent oil",
        "--false-unknown-rate 1",
    ],
)
def test_wrong_usage_exits_2_names_the_flag_and_writes_nothing(train, tmp_path, wrong):
    code, out, err = train(*wrong.split())
    assert (code, out, (tmp_path / "m").exists()) == (2, "", False)
    assert wrong.split()[0] in err.splitlines()[-1]


@pytest.mark.parametrize("more", ["", "--device cpu", "--recipe finetune"])
def test_a_size_that_the_backbone_cannot_take_gets_one_line(command, simulated, tmp_path, more):
    flags = f"--backbone test_convnext --weights random --size 16 --device torch-cpu {more}".split()
    code, _, err = command("train", simulated / "train", "--out", tmp_path / "m", *flags)
    assert code in (1, 2)
    assert "--size" in err.splitlines()[-1]
