import re
from unittest.mock import Mock

import pytest
import timm
import torch
from safetensors.torch import save_file

import seaglint
from seaglint.errors import SeaglintError
from seaglint.model.store.write import save
from seaglint.runtime.weights import Weights
from seaglint.simulate.scene import write_scene


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub client with nothing cached, which cannot connect."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    client = Mock()
    client.try_to_load_from_cache.return_value = None
    client.hf_hub_download.side_effect = ConnectionError
    for name in ("try_to_load_from_cache", "get_hf_file_metadata", "hf_hub_download"):
        monkeypatch.setattr(f"huggingface_hub.{name}", getattr(client, name))
    return client


@pytest.mark.parametrize(("recipe", "name"), [("quick", "dinov2"), ("paper", "swinv2_large")])
def test_weights_that_cannot_be_had_fail_and_say_so(hub, simulated, tmp_path, command, recipe, name):
    code, out, err = command("train", simulated / "test", "--out", tmp_path / "m", "--recipe", recipe)
    assert (code, out, hub.hf_hub_download.call_count) == (1, "", 1)
    assert all(words in err.splitlines()[-1] for words in (name, "could not be downloaded", "--weights"))
    assert not (tmp_path / "m").exists()


def test_with_no_network_a_first_scan_fails_once_with_advice_that_fits(hub, tmp_path, command):
    (tmp_path / "scenes").mkdir()
    for seed in range(2):
        write_scene(tmp_path / f"scenes/{seed}.zip", ("oil",), seed=seed)
    code, _, err = command("scan", tmp_path / "scenes", "--out", tmp_path / "maps", "--land", "none")
    assert (code, err.count("could not be downloaded"), hub.hf_hub_download.call_count) == (1, 1, 1)
    assert "seaglint.load().save(" in err and "--weights" not in err
    assert re.fullmatch("[0-9a-f]{40}", hub.hf_hub_download.call_args.kwargs["revision"])
    assert not (tmp_path / "maps/scenes.csv").exists()


def test_cached_weights_are_not_fetched_and_a_saved_model_needs_no_hub(hub, simulated, tiny, tmp_path):
    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "w")
    hub.try_to_load_from_cache.return_value = str(tmp_path / "w")
    model = seaglint.train(simulated / "test", **tiny | {"weights": "pretrained"}, device="torch-cpu")
    answers = model.predict(simulated / "test", device="torch-cpu")
    model.save(tmp_path / "whole")
    save(model, tmp_path / "naming", hold_weights=False)
    assert not list((tmp_path / "naming").glob("backbone*"))

    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "w")
    assert seaglint.load(tmp_path / "whole").predict(simulated / "test", device="torch-cpu") == answers
    with pytest.raises(SeaglintError, match="not the weights that the model was made with"):
        seaglint.load(tmp_path / "naming").predict(simulated / "test", device="torch-cpu")
    hub.hf_hub_download.assert_not_called()


def test_a_pickle_or_a_missing_file_is_refused_with_the_remedy(tmp_path):
    torch.save({"weight": torch.zeros(2)}, tmp_path / "w.pth")
    with pytest.raises(SeaglintError, match="pickled weights are never loaded"):
        Weights.from_file(tmp_path / "w.pth")
    with pytest.raises(SeaglintError, match="no such weights file"):
        Weights.from_file(tmp_path / "gone.safetensors")
