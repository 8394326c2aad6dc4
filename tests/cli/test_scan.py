import json

from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene


def test_scan_prints_each_outcome_and_exits_with_1_if_a_scene_failed(command, tiny_folder, tmp_path):
    write_scene(tmp_path / "pass.zip", ["oil"], swath=Swath(lines=900, pixels=900))
    scenes, box = [tmp_path / "gone.zip", tmp_path / "pass.zip"], ["--bbox", "-31,44,-29,46"]
    options = ["--model", tiny_folder, "--out", tmp_path / "maps", "--land", "none"]
    code, out, err = command("scan", *scenes, *options, *box)
    assert code == 1
    assert "gone.zip: no such file" in err
    failed, *_, done, report = out.splitlines()
    assert (failed, report) == ("gone: failed", str(tmp_path / "maps/pass/report.html"))
    assert "of sea analysed" in done
    assert json.loads((tmp_path / "maps/pass/scan.json").read_text())["counts"]["judged"] == 4

    code, _, err = command("scan", scenes[1], *options, *box)
    assert not code
    assert "already finished" in err
    assert command("scan", scenes[1], *options, "--bbox", "north")[0] == 2
