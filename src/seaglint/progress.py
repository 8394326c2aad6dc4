"""Progress bars on standard error. Messages go through the `seaglint` logger."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("seaglint")
SECONDS_BETWEEN_LINES = 20


def track(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    """Yield `items`, showing the time left: a bar on a terminal, an occasional line in a log file."""
    if not log.isEnabledFor(logging.INFO):
        yield from items
        return
    from rich.console import Console
    from rich.progress import track as bar

    console = Console(stderr=True)
    if console.is_terminal:
        yield from bar(items, what, total, console=console, transient=True)
        return
    start = said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - said > SECONDS_BETWEEN_LINES and done < total:
            left = timedelta(seconds=round((now - start) / done * (total - done)))
            log.info("%s: %d of %d, %s left", what, done, total, left)
            said = now
