"""Output that appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from seaglint.errors import SeaglintError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """Where compiled networks and checkpoints are kept. Deleting it loses only time."""
    return Path(os.environ.get("SEAGLINT_CACHE") or platformdirs.user_cache_dir("seaglint"))


def refuse_unwritable(folder: Path) -> None:
    """Raise now, rather than once the work is done, if nothing can be written in `folder`."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SeaglintError(f"{nearest} is not a folder that can be written to. Choose another --out.")


def refuse_overwrite(path: Path, overwrite: bool) -> None:
    """Raise if `path` holds anything and the user did not ask to replace it."""
    taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if taken and not overwrite:
        raise SeaglintError(f"{path} already exists. Choose another --out, or add --overwrite.")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block ends without error."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: Path, last: str) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block ends without error.

    The file named `last` is removed first and arrives last, so where it stands the rest are whole and
    belong to it. Whatever else the user keeps in `folder` is left alone.
    """
    scratch = folder / f".{uuid.uuid4().hex[:8]}.partial"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        (folder / last).unlink(missing_ok=True)
        written = [path for path in scratch.rglob("*") if path.is_file()]
        for path in sorted(written, key=lambda path: path == scratch / last):
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
