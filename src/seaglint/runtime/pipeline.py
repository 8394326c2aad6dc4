"""Keep the network busy: read and prepare the next batch while it runs on this one."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from seaglint.runtime.backbone import Network

A = TypeVar("A")
B = TypeVar("B")
Images = NDArray[np.float32]
MAX_READERS = 8


def ahead(function: Callable[[A], B], items: Iterable[A], depth: int) -> Iterator[B]:
    """`map`, in order, working up to `depth` items ahead in other threads."""
    pending: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(min(MAX_READERS, max(1, (os.cpu_count() or 1) // 2)))
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Shown(Generic[B]):
    """What each network is to see of one item: (views, H, W). None, if the item could not be read."""

    about: B
    images: Sequence[Images] | None


def embed(
    networks: Sequence[Network], show: Callable[[A], Shown[B]], items: Iterable[A], views: int
) -> Iterator[tuple[list[Shown[B]], list[NDArray[np.float32]]]]:
    """Batches of items, in order, with each network's features (items that have images, views, D)."""
    per_batch = max(1, networks[0].batch_size // views)
    shown = ahead(show, items, per_batch)
    while batch := list(islice(shown, per_batch)):
        seen = [item.images for item in batch if item.images is not None]
        features = [
            network(np.concatenate([images[index] for images in seen])[:, None]).reshape(len(seen), views, -1)
            for index, network in enumerate(networks if seen else ())
        ]
        yield batch, features
