"""Keep the network busy: read and prepare the next batch while it runs on this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from seaglint.runtime.cores import usable_cores

A = TypeVar("A")
B = TypeVar("B")
MAX_READERS = 8
RETAINED_BYTES = 16 * 2**20


def ahead(function: Callable[[A], B], items: Iterable[A], depth: int, share: float = 0.5) -> Iterator[B]:
    """`map`, in order, working up to `depth` items ahead in other threads, on that `share` of the cores."""
    # Once it has freed a block this large, glibc keeps smaller ones, and chips stop faulting in new pages.
    np.empty(RETAINED_BYTES, np.uint8)
    pending: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(min(MAX_READERS, max(1, int(share * usable_cores()))))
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
