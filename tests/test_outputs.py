import errno
from itertools import count
from pathlib import Path

import pytest

from seaglint.errors import SeaglintError
from seaglint.outputs import atomic_file, atomic_files, refuse_overwrite, refuse_unwritable


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_an_interrupted_write_leaves_the_earlier_file_and_no_litter(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.csv": "old"}


def test_a_set_of_files_arrives_whole_or_not_at_all_and_spares_the_users_own(tmp_path):
    for name in ("index", "mine"):
        (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_files(tmp_path, last="index") as scratch:
        (scratch / "index").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"index": "old", "mine": "old"}
    with atomic_files(tmp_path, last="index") as scratch:
        for name in ("index", "data"):
            (scratch / name).write_text("new")
    assert contents(tmp_path) == {"index": "new", "data": "new", "mine": "old"}


def test_only_a_place_that_holds_something_needs_overwrite(tmp_path):
    refuse_overwrite(tmp_path, False)
    (tmp_path / "a").touch()
    for taken in (tmp_path, tmp_path / "a"):
        refuse_overwrite(taken, True)
        with pytest.raises(SeaglintError, match="--overwrite"):
            refuse_overwrite(taken, False)


def test_a_folder_below_a_file_is_refused(tmp_path):
    (tmp_path / "a").touch()
    refuse_unwritable(tmp_path / "new" / "deep")
    with pytest.raises(SeaglintError, match="not a folder"):
        refuse_unwritable(tmp_path / "a" / "deep")


@pytest.mark.parametrize("step", range(4))
def test_ctrl_c_while_files_move_into_place_lets_them_all_arrive(tmp_path, monkeypatch, step):
    for name in ("index", "1.old", "2.old", "mine"):
        (tmp_path / name).write_text("old")
    steps = count()

    def interrupted(action):
        def act(*arguments, **options):
            action(*arguments, **options)
            if next(steps) == step:
                raise KeyboardInterrupt

        return act

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, interrupted(getattr(Path, name)))
    with pytest.raises(KeyboardInterrupt), atomic_files(tmp_path, "index", stale=["*.old"]) as scratch:
        for name in ("index", "1.old"):
            (scratch / name).write_text("new")
    assert contents(tmp_path) == {"index": "new", "1.old": "new", "mine": "old"}


def test_a_failed_write_names_the_output_and_a_failed_read_its_input(tmp_path):
    with (
        pytest.raises(OSError) as failure,
        atomic_files(tmp_path, "index") as scratch,
        atomic_file(scratch / "chips/a.tif"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (failure.value.errno, failure.value.filename) == (errno.ENOSPC, str(tmp_path / "chips/a.tif"))
    with pytest.raises(FileNotFoundError, match="gone"), atomic_file(tmp_path / "a.csv"):
        (tmp_path / "gone").read_text()
