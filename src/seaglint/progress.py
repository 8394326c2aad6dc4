"""Progress bars on standard error. Messages go through the `seaglint` logger."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("seaglint")
SECONDS_BETWEEN_LINES = 20
_one_bar = threading.Lock()


def track(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    """Yield `items`, showing the progress: a bar on a terminal, an occasional line in a log file."""
    if not log.isEnabledFor(logging.INFO):
        yield from items
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    console = Console(stderr=True)
    if console.is_terminal and _one_bar.acquire(blocking=False):
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), "{task.fields[left]}"
        try:
            with Progress(*columns, console=console, transient=True) as bar:
                task = bar.add_task(what, total=total, left="")
                for item, done, left in with_time_left(items, total):
                    bar.update(task, completed=done, left=left)
                    yield item
        finally:
            _one_bar.release()
        return
    said = time.monotonic()
    for item, done, left in with_time_left(items, total):
        yield item
        if time.monotonic() - said > SECONDS_BETWEEN_LINES and done < total:
            log.info("%s: %d of %d%s", what, done, total, left and f", {left}")
            said = time.monotonic()


def with_time_left(
    items: Iterable[T], total: int, clock: Callable[[], float] = time.monotonic
) -> Iterator[tuple[T, int, str]]:
    """Each item with its number and the time left, which is empty until a rate has been measured.

    The wait for the first item is start-up, so the clock starts with it. Items come in batches, and the
    estimate is renewed only after a pause, when a whole number of batches is done.
    """
    left = ""
    for done, item in enumerate(items, 1):
        now = clock()
        if done == 1:
            first = renewed = now
        elif now - renewed >= 1:
            renewed = now
            if now - first >= (3 if done > total / 50 else 30):
                seconds = (now - first) / (done - 1) * max(total - done, 0)
                left = f"{timedelta(seconds=round(seconds))} left"
        yield item, done, left
