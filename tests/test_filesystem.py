import errno
from itertools import count
from pathlib import Path

import pytest

from seaglint.filesystem import atomic_file
from seaglint.output_folder import CHECKSUMS, OutputFolder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != CHECKSUMS}


def test_an_interrupted_write_leaves_the_earlier_file_and_no_litter(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.csv": "old"}


@pytest.mark.parametrize("step", range(5))
def test_ctrl_c_while_files_move_into_place_lets_them_all_arrive(tmp_path, monkeypatch, step):
    output, steps = OutputFolder(tmp_path, ["index"], overwrite=True), count()
    with output.writing() as scratch:
        for name in ("index", "1.old", "2.old"):
            (scratch / name).write_text("old")
    (tmp_path / "mine").write_text("old")

    def interrupted(action):
        def act(*arguments, **options):
            action(*arguments, **options)
            if ".partial" not in str(arguments[-1]) and next(steps) == step:
                raise KeyboardInterrupt

        return act

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, interrupted(getattr(Path, name)))
    with pytest.raises(KeyboardInterrupt), output.writing() as scratch:
        for name in ("index", "1.old"):
            (scratch / name).write_text("new")
    assert contents(tmp_path) == {"index": "new", "1.old": "new", "mine": "old"}


def test_a_failed_write_names_the_output_and_a_failed_read_its_input(tmp_path):
    with (
        pytest.raises(OSError) as failure,
        OutputFolder(tmp_path, ["index"]).writing() as scratch,
        atomic_file(scratch / "chips/a.tif"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (failure.value.errno, failure.value.filename) == (errno.ENOSPC, str(tmp_path / "chips/a.tif"))
    with pytest.raises(FileNotFoundError, match="gone"), atomic_file(tmp_path / "a.csv"):
        (tmp_path / "gone").read_text()
