"""A worker's side of a cluster job: it gets the model once, and then one task after another."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import load
from seaglint.progress import log
from seaglint.runtime.cores import usable_cores

Task = TypeVar("Task", contravariant=True)
Outcome = TypeVar("Outcome", covariant=True)
ModelBundle = Mapping[str, NDArray[np.uint8]]
"""A model folder's files, by name. As arrays, all workers of a node read them from one copy."""


class Duty(Protocol[Task, Outcome]):
    """What the workers of a job do. It is sent to each of them."""

    @property
    def predict_options(self) -> PredictOptions: ...

    @property
    def memory_bytes(self) -> int:
        """What a worker needs beside the model."""

    def prepare(self) -> None:
        """Called once, before the model is loaded."""

    def __call__(self, model: Model, task: Task, scratch: Path, /) -> Outcome: ...


def packed(model: Model) -> ModelBundle:
    with tempfile.TemporaryDirectory(prefix="seaglint-") as folder:
        model.save(folder)
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        return {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in files}


class Worker:
    """A loaded model with its duty. `folder` is the job's own on this node."""

    def __init__(self, bundle: ModelBundle, name: str, duty: Duty[Any, Any], folder: Path) -> None:
        self._duty, self._folder, self._said = duty, folder, SimpleQueue[logging.LogRecord]()
        log.addHandler(QueueHandler(self._said))
        # Ray loaded NumPy before this worker knew its share of the cores.
        threadpool_limits(usable_cores())
        duty.prepare()
        # A node's first worker unpacks and compiles. The others wait, and find both done.
        with FileLock(folder / "lock"):
            if first := not (folder / "ready").exists():
                for file, content in bundle.items():
                    (folder / "model" / file).parent.mkdir(parents=True, exist_ok=True)
                    content.tofile(folder / "model" / file)
                self._open(name)
                (folder / "ready").touch()
        if not first:
            self._open(name)

    def __call__(self, task: object) -> tuple[object, list[str]]:
        """The task's outcome, and the warnings logged since the last one."""
        outcome = self._duty(self._model, task, self._folder)
        return outcome, [self._said.get().getMessage() for _ in range(self._said.qsize())]

    def _open(self, name: str) -> None:
        self._model = replace(load(self._folder / "model"), name=name)
        # Answering no chips opens the networks.
        list(self._model.stream([], predict_options=self._duty.predict_options))


def actor_class() -> type:
    """The class that Ray runs. Defined in here it travels whole, so it can tell of a missing Seaglint."""

    class SeaglintWorker:
        def __init__(self, job: str, environment: Mapping[str, str]) -> None:
            import os

            import ray

            os.environ.update(environment)
            self.node = ray.get_runtime_context().get_node_id()
            self.folder = Path(tempfile.gettempdir(), f"seaglint-{job}-{self.node[:8]}")
            self.folder.mkdir(0o700, exist_ok=True)

        def greet(self) -> tuple[str, str | None]:
            """This machine's name, and its version of Seaglint."""
            import socket
            from importlib import import_module, util

            version = import_module("seaglint").__version__ if util.find_spec("seaglint") else None
            return socket.gethostname(), version

        def load(self, bundle: Any, name: str, duty: Any) -> None:
            from seaglint.cluster import worker as cluster_worker

            self.station = cluster_worker.Worker(bundle, name, duty, self.folder)

        def run(self, task: object) -> object:
            return self.station(task)

        def tidy(self) -> None:
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)

    return SeaglintWorker
