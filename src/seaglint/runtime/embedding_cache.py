"""Keep embeddings on disk, for those who train on the same chips again and again."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.openset.arrays import Blocks, Embeddings
from seaglint.runtime.backbone import Network, PatchMaps


class CachedNetwork:
    """Runs `network` only on images that it has not met. An image is known by its prepared pixels."""

    def __init__(self, network: Network, file: Path) -> None:
        self._network, self._file = network, file
        self.precision, self.batch_size = network.precision, network.batch_size
        file.parent.mkdir(parents=True, exist_ok=True)

    @property
    def blocks(self) -> Blocks:
        return self._network.blocks

    def with_maps(self, images: NDArray[np.float32]) -> tuple[Embeddings, PatchMaps]:
        return self._network.with_maps(images)

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        try:
            return self._recalled(images)
        except sqlite3.Error as error:
            raise SeaglintError(
                f"{self._file}: {error}. Free some space, delete that file, or unset SEAGLINT_FEATURE_CACHE."
            ) from error

    def _recalled(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        keys = [hashlib.sha256(image.tobytes()).digest() for image in images]
        with closing(sqlite3.connect(self._file, timeout=60)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, value BLOB)")
            rows = [store.execute("SELECT value FROM embeddings WHERE key = ?", [k]).fetchone() for k in keys]
            if new := [index for index, row in enumerate(rows) if row is None]:
                for index, embeddings in zip(new, self._network(images[new]), strict=True):
                    rows[index] = (embeddings.tobytes(),)
                store.executemany(
                    "INSERT OR REPLACE INTO embeddings VALUES (?, ?)", [(keys[i], *rows[i]) for i in new]
                )
        return np.stack([np.frombuffer(row[0], np.float32) for row in rows])
