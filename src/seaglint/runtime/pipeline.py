"""Keep the network busy: read and prepare the next batch while it runs on this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from seaglint.runtime.cores import usable_cores

A = TypeVar("A")
B = TypeVar("B")
MAX_READERS = 8


def ahead(function: Callable[[A], B], items: Iterable[A], depth: int) -> Iterator[B]:
    """`map`, in order, working up to `depth` items ahead in other threads."""
    pending: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(min(MAX_READERS, max(1, usable_cores() // 2)))
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batches(function: Callable[[A], B], items: Iterable[A], size: int) -> Iterator[list[B]]:
    """`ahead`, in lists of `size`."""
    done = ahead(function, items, size)
    while batch := list(islice(done, size)):
        yield batch
