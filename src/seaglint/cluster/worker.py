"""A worker's side of a cluster job: it loads the model once, and then runs one task after another."""

import hashlib
import logging
import os
import socket
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from importlib import metadata
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.filesystem import atomic_file, cache_folder, locked
from seaglint.model.model import Model
from seaglint.model.store.folder import load
from seaglint.model.store.write import MANIFEST
from seaglint.progress import log

ModelBundle = Mapping[str, NDArray[np.uint8]]
"""A model folder's files, by name. As arrays, all workers of a node read them from one copy."""
_warnings = SimpleQueue[logging.LogRecord]()


def bundle_of(model: Model) -> ModelBundle:
    with tempfile.TemporaryDirectory(prefix="seaglint-") as folder:
        model.save(folder)
        return {path.name: np.fromfile(path, np.uint8) for path in Path(folder).iterdir() if path.is_file()}


def run(version: str, setup: list[Any], task: object) -> tuple[object, list[str]]:
    """The task's outcome, and the warnings logged since the last one."""
    host = socket.gethostname()
    if version != (own := metadata.version("seaglint")):
        raise SeaglintError(
            f"--cluster: {host} has Seaglint {own}, and this command is from {version}. "
            "Install the same version on every node."
        )
    model, job, gpus = _loaded(setup[0])
    if gpus != ray.get_gpu_ids():
        os._exit(0)  # CUDA cannot change its GPU. Ray retries the task in a new process.
    outcome = job(model, task)
    return outcome, [f"{host}: {_warnings.get().getMessage()}" for _ in range(_warnings.qsize())]


@lru_cache(1)
def _loaded(setup: Any) -> tuple[Model, Any, object]:
    bundle, name, job, device = ray.get(setup)
    log.addHandler(QueueHandler(_warnings))
    folder = cache_folder() / "models" / hashlib.sha256(bundle[MANIFEST]).hexdigest()[:16]
    # A node's first worker compiles the network. The others wait, and find it in the cache.
    with locked(folder / ".lock"):
        for file, content in bundle.items():
            if not (folder / file).is_file() or (folder / file).read_bytes() != content.data:
                with atomic_file(folder / file) as scratch:
                    content.tofile(scratch)
        model = replace(load(folder), name=name)
        model.encoders(device)
    return model, job, ray.get_gpu_ids()
