"""Output that appears whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

import platformdirs

from seaglint.errors import SeaglintError
from seaglint.progress import log

PathLike = str | os.PathLike[str]
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
        with errors_naming(scratch, path):
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: Path, last: str, stale: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block ends without error.

    The file named `last` is removed first and arrives last, so where it stands the rest are whole and
    belong to it. Earlier files that match a pattern in `stale` go with it. Whatever else the user keeps in
    `folder` is left alone.
    """
    scratch = folder / f".{uuid.uuid4().hex[:8]}.partial"
    try:
        with errors_naming(scratch, folder):
            scratch.mkdir(parents=True)
            yield scratch
            written = [path for path in scratch.rglob("*") if path.is_file()]
            written.sort(key=lambda path: path == scratch / last)
            moves = {path: folder / path.relative_to(scratch) for path in written}
            # A new folder needs room, so it is made while the earlier output is still whole.
            for parent in {target.parent for target in moves.values()}:
                parent.mkdir(parents=True, exist_ok=True)
            earlier = [*(path for pattern in stale for path in folder.glob(pattern)), folder / last]
            try:
                _swap(earlier, moves)
            except (KeyboardInterrupt, SystemExit):
                # Half of each output would be of no use, and the rest takes a moment.
                _swap(earlier, moves)
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(earlier: list[Path], moves: dict[Path, Path]) -> None:
    """Called again, it goes on from where it was stopped."""
    while earlier:
        earlier[-1].unlink(missing_ok=True)
        earlier.pop()
    for path, target in moves.items():
        if path.exists():
            path.replace(target)


def move_all(moves: Sequence[tuple[Path, Path | None]]) -> None:
    """Rename each file, or delete it where the target is None. Ctrl-C waits: half of each is of no use."""
    pending = list(reversed(moves))

    def go_on() -> None:
        while pending:
            path, target = pending[-1]
            if os.path.lexists(path):
                path.replace(target) if target else path.unlink()
            pending.pop()

    try:
        go_on()
    except (KeyboardInterrupt, SystemExit):
        go_on()
        raise


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Wait for the lock, which a thread may nest. Neither it nor an empty folder made for it is left."""
    from filelock import FileLock, Timeout

    made = list(takewhile(lambda folder: not folder.exists(), lock_file.absolute().parents))
    lock = FileLock(lock_file.parent.resolve() / lock_file.name, is_singleton=True)
    try:
        for attempt in count():
            # The holder may remove the folder as it leaves.
            with suppress(Timeout, FileNotFoundError):
                lock_file.parent.mkdir(parents=True, exist_ok=True)
                lock.acquire(timeout=1)
                break
            if attempt == 5:
                log.warning("Waiting for another run, which is writing in %s.", lock_file.parent)
        yield
    finally:
        if lock.lock_counter == 1:
            # Before the release, so that whoever waits takes a new file. On Windows the release does it.
            with suppress(OSError):
                lock_file.unlink()
        lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


@contextmanager
def errors_naming(scratch: Path, output: Path) -> Iterator[None]:
    """Make a failed write name `output`. By itself it names the scratch path or, on a full disk, nothing."""
    try:
        yield
    except OSError as error:
        named = error.filename2 or error.filename or (scratch if error.errno in _NO_ROOM else None)
        path = Path(named).resolve() if isinstance(named, str | Path) else None
        if path is None or not path.is_relative_to(scratch.resolve()):
            raise
        raise OSError(
            error.errno, error.strerror, str(output / path.relative_to(scratch.resolve()))
        ) from error
