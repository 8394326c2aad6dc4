"""Keep embeddings on disk, for those who train on the same chips again."""

import hashlib
import sqlite3
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Blocks, Embeddings
from seaglint.progress import log
from seaglint.runtime.backbone import Network, PatchMaps

FILE = "embeddings.sqlite"
DEFAULT_LIMIT_BYTES = 2**30


class CachedNetwork:
    """Runs `network` only on images that it has not met. An image is known by its prepared pixels.

    Past `limit_bytes` the embeddings used longest ago go. A cache that fails costs only time.
    """

    def __init__(self, network: Network, key: str, folder: Path, limit_bytes: int | None = None) -> None:
        self._network, self._key, self._limit_bytes = (
            network,
            f"{key} {network.precision}".encode(),
            limit_bytes,
        )
        self.precision, self.batch_size = network.precision, network.batch_size
        self._file, self._usable = folder / FILE, True

    @property
    def blocks(self) -> Blocks:
        return self._network.blocks

    def with_maps(self, images: NDArray[np.float32]) -> tuple[Embeddings, PatchMaps]:
        return self._network.with_maps(images)

    def __call__(self, images: NDArray[np.float32]) -> Embeddings:
        if self._usable:
            try:
                return self._through_cache(images)
            except (sqlite3.Error, OSError) as error:
                log.warning("%s: %s. Going on without the embedding cache.", self._file, error)
                self._usable = False
                if type(error) is sqlite3.DatabaseError:  # Damaged, so the next run starts a new one.
                    with suppress(OSError):
                        self._file.unlink()
        return self._network(images)

    def _through_cache(self, images: NDArray[np.float32]) -> Embeddings:
        keys = [
            hashlib.sha256(self._key + hashlib.sha256(image.tobytes()).digest()).digest() for image in images
        ]
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._file, timeout=60)) as store, store:
            store.executescript(
                "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, used, crc, value);"
                "CREATE INDEX IF NOT EXISTS by_use ON embeddings (used);"
            )
            rows = (
                store.execute("SELECT value, crc FROM embeddings WHERE key = ?", [k]).fetchone() for k in keys
            )
            values = [row[0] if row and zlib.crc32(row[0]) == row[1] else b"" for row in rows]
            if new := [index for index, value in enumerate(values) if not value]:
                for index, embedding in zip(new, self._network(images[new]), strict=True):
                    values[index] = embedding.tobytes()
            store.executemany(
                "INSERT INTO embeddings VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
                "SET used = excluded.used, crc = excluded.crc, value = excluded.value",
                [
                    (key, time.time(), zlib.crc32(value), value)
                    for key, value in zip(keys, values, strict=True)
                ],
            )
            while self._limit_bytes and _used_bytes(store) > self._limit_bytes:
                store.execute(
                    "DELETE FROM embeddings WHERE key IN (SELECT key FROM embeddings ORDER BY used LIMIT 8)"
                )
        return np.stack([np.frombuffer(value, np.float32) for value in values])


def _used_bytes(store: sqlite3.Connection) -> int:
    pages, free, size = (
        store.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
