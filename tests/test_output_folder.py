import json
import threading
import time

import pytest

from seaglint.errors import SeaglintError, UsageError
from seaglint.output_folder import CHECKSUMS, OutputFile, OutputFolder


def write(output, files, **options):
    with output.writing(**options) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_its_own_files_are_replaced_or_removed_and_all_others_kept(tmp_path):
    first = {"index": "1", "same.txt": "1", "edited.txt": "1", "a/gone": "1", "a/gone-edited": "1"}
    write(OutputFolder(tmp_path, ["index"]), first)
    for name in ("edited.txt", "a/gone-edited", "mine", "in-the-way.txt"):
        (tmp_path / name).write_text("X")
    second = dict.fromkeys(["index", "same.txt", "edited.txt", "in-the-way.txt"], "2")
    for _ in range(2):
        write(OutputFolder(tmp_path, ["index"], overwrite=True), second)
        kept = ["edited.kept-1.txt", "a/gone-edited.kept-1", "mine", "in-the-way.kept-1.txt"]
        assert contents(tmp_path) == second | dict.fromkeys(kept, "X")


def test_another_commands_files_are_as_the_users_own(tmp_path):
    write(OutputFolder(tmp_path, ["metrics"]), {"metrics": "1", "page": "1"})
    write(OutputFolder(tmp_path, ["audit"], overwrite=True), {"audit": "2", "page": "2"})
    assert contents(tmp_path) == {"metrics": "1", "page.kept-1": "1", "audit": "2", "page": "2"}


def test_an_input_is_refused_under_any_name_or_else_kept(tmp_path):
    write(OutputFolder(tmp_path / "out", ["index"]), {"index": "1", "chip": "1", "old": "1"})
    (tmp_path / "link").symlink_to(tmp_path / "out/index")
    with pytest.raises(UsageError, match="is an input"):
        OutputFolder(tmp_path / "out", ["index"], True, [tmp_path / "link"])
    inputs = [tmp_path / "out/chip", str(tmp_path / "out/old"), [1, 2]]
    write(OutputFolder(tmp_path / "out", ["index"], True, inputs), {"index": "2", "chip": "2"})
    assert contents(tmp_path / "out") == {"index": "2", "chip": "2", "chip.kept-1": "1", "old": "1"}


def test_a_run_that_is_refused_or_fails_leaves_no_lock_and_no_folder(tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        OutputFolder(tmp_path / "new/deep", ["index"]).writing() as scratch,
    ):
        (scratch / "index").write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    (tmp_path / "mine").write_text("X")
    with pytest.raises(SeaglintError, match="--overwrite"):
        OutputFolder(tmp_path, ["index"])
    with pytest.raises(SeaglintError, match="not a folder"):
        OutputFolder(tmp_path / "mine/deep", ["index"])
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_of_runs_that_start_together_one_writes_and_the_rest_are_refused(tmp_path):
    outputs, refused = [OutputFolder(tmp_path / "out", ["index"]) for _ in range(4)], []

    def run(number):
        try:
            with outputs[number].writing() as scratch:
                for name in ("data", "index"):
                    (scratch / name).write_text(str(number))
                    time.sleep(0.02)
        except SeaglintError:
            refused.append(number)

    threads = [threading.Thread(target=run, args=[number]) for number in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    (winner,) = {0, 1, 2, 3} - set(refused)
    assert contents(tmp_path / "out") == {"data": str(winner), "index": str(winner)}


def test_a_single_file_leaves_nothing_beside_it_but_a_copy_of_an_edit(tmp_path):
    for text in "12":
        write(OutputFile(tmp_path / "rows.csv", overwrite=True), {"rows.csv": text})
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
    (tmp_path / "rows.csv").write_text("X")
    write(OutputFile(tmp_path / "rows.csv", overwrite=True), {"rows.csv": "3"})
    assert contents(tmp_path) == {"rows.csv": "3", "rows.kept-1.csv": "X"}


@pytest.mark.parametrize("damage", ["{", "[]", '{"index": 1}', "outside"])
def test_a_damaged_list_of_checksums_only_costs_copies(tmp_path, damage):
    out = tmp_path / "out"
    write(OutputFolder(out, ["index"]), {"index": "1"})
    (tmp_path / "mine").write_text("1")
    sha256 = json.loads((out / CHECKSUMS).read_text())["index"]["index"]
    (out / CHECKSUMS).write_text(
        json.dumps({"index": {"../mine": sha256}}) if damage == "outside" else damage
    )
    write(OutputFolder(out, ["index"], overwrite=True), {"index": "2"})
    assert contents(tmp_path) == {"mine": "1", "out/index": "2", "out/index.kept-1": "1"}


@pytest.mark.parametrize("named_as", ["itself", "its folder", "a table's row"])
def test_predict_never_writes_over_a_chip(command, simulated, tiny_folder, tmp_path, named_as):
    picture = (simulated / "test/oil/oil_0000.png").read_bytes()
    (chip := tmp_path / "in.png").write_bytes(picture)
    (tmp_path / "list.csv").write_text("path\nin.png\n")
    given = {"itself": chip, "its folder": tmp_path, "a table's row": tmp_path / "list.csv"}[named_as]
    code, _, said = command("predict", given, "--model", tiny_folder, "--out", chip, "--overwrite")
    assert (code, "is an input" in said, chip.read_bytes()) == (2, True, picture)
