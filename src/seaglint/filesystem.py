"""Files that appear whole or not at all, locks, and the cache's folder."""

import errno
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

import platformdirs

from seaglint.progress import log

PathLike = str | os.PathLike[str]
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_folder() -> Path:
    """Where compiled networks and checkpoints are kept. Deleting it loses only time."""
    return Path(os.environ.get("SEAGLINT_CACHE") or platformdirs.user_cache_dir("seaglint"))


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
