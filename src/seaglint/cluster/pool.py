"""Run a job's tasks on a Ray cluster. Ray places them, reuses workers, and retries a task whose worker dies.

Plain tasks, not actors: a task that loses its node moves to any other, where an actor's would wait for room.
"""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any, Generic, TypeVar

import ray

from seaglint.cluster.worker import bundle_of, run
from seaglint.errors import SeaglintError, UsageError
from seaglint.model.model import Model
from seaglint.progress import log

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
ATTEMPTS = 3
MODEL_COPIES = 3
"""In a worker's memory at once: as read, as a graph, and compiled."""
MOST_CORES_A_GPU = 8
ENDING_S = 1


class Pool(Generic[Task, Outcome]):
    """The workers of one job of about `tasks` tasks. A submitted task is known by Ray's reference to it."""

    def __init__(
        self, model: Model, job: Callable[[Model, Task], Outcome], tasks: int, device: str, memory_bytes: int
    ) -> None:
        bundle, on_gpus = bundle_of(model), _on_gpus(device)
        memory_bytes += MODEL_COPIES * sum(file.size for file in bundle.values())
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._cores = cores_a_worker(nodes, tasks, on_gpus, memory_bytes)
        environment = {
            # An environment of its own keeps a worker, and the model that it has loaded, to this job.
            "SEAGLINT_JOB": uuid.uuid4().hex,
            "OMP_NUM_THREADS": str(self._cores),
            **({} if on_gpus else {"CUDA_VISIBLE_DEVICES": ""}),
            **{name: value for name, value in os.environ.items() if name == "SEAGLINT_PRECISION"},
        }
        self._run = ray.remote(
            num_cpus=self._cores,
            num_gpus=int(on_gpus),
            memory=min(memory_bytes, max(node.get("memory", 0) for node in nodes)),
            max_calls=0,  # Also on GPUs, where Ray would start a process for each task.
            runtime_env={"env_vars": environment},
        )(run)
        # In a list, so that Ray passes the reference, and a worker fetches the model once.
        self._setup = [ray.put((bundle, model.name, job, device))]
        self._open, self._warned = set[Any](), set[str]()
        if ray.available_resources().get("CPU", 0) < self._cores:
            log.warning("The cluster has no room for a worker. Waiting for some.")

    @property
    def workers(self) -> int:
        """How many the cluster now has cores for."""
        return max(1, int(ray.cluster_resources().get("CPU", 0) // self._cores))

    def submit(self, task: Task, attempts: int = ATTEMPTS) -> Any:
        call = self._run.options(max_retries=attempts - 1)
        self._open.add(reference := call.remote(metadata.version("seaglint"), self._setup, task))
        return reference

    def finished(self, references: Iterable[Any]) -> Iterator[Any]:
        waiting = list(references)
        while waiting:
            ready, waiting = ray.wait(waiting)
            yield from ready

    def outcome(self, reference: Any) -> Outcome | None:
        """Wait for a task. None if its worker died in every attempt."""
        try:
            outcome, warnings = ray.get(reference)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, SeaglintError):
                raise error.cause from None
            raise SeaglintError(
                f"--cluster: the worker on {error.ip} failed ({repr(error.cause)[-300:]}). "
                "Check that every node has the same version of Seaglint."
            ) from error
        except ray.exceptions.RuntimeEnvSetupError as error:
            raise SeaglintError("--cluster: no worker could be started. Check `ray status`.") from error
        except ray.exceptions.RayError:
            outcome, warnings = None, []
        self._open.remove(reference)
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                log.warning("%s", warning)
        return outcome  # type: ignore[no-any-return]

    def close(self) -> None:
        # Ray can abort this process if a task is cancelled as it ends, as one that has just failed does.
        _, running = ray.wait(list(self._open), num_returns=len(self._open), timeout=ENDING_S)
        for reference in running:
            ray.cancel(reference, force=True)


def cores_a_worker(nodes: Sequence[Mapping[str, float]], tasks: int, on_gpus: bool, memory_bytes: int) -> int:
    """One, since reading and drawing use one core. More where tasks, GPUs or memory would leave some idle."""
    usable = [node for node in nodes if node.get("CPU") and (node.get("GPU") or not on_gpus)]
    if not usable:
        return 1
    room = [min(n["GPU" if on_gpus else "CPU"], max(1, n.get("memory", 0) // memory_bytes)) for n in usable]
    cores = min(node["CPU"] // workers for node, workers in zip(usable, room, strict=True))
    while sum(node["CPU"] // (cores + 1) for node in usable) >= max(tasks, 1):
        cores += 1
    return max(1, int(min(cores, MOST_CORES_A_GPU) if on_gpus else cores))


def _on_gpus(device: str) -> bool:
    if device.startswith("cuda:"):
        raise UsageError(
            f"--device {device}: on a cluster, Ray gives each worker its GPU. Use --device cuda."
        )
    return device == "cuda" or (device == "auto" and ray.available_resources().get("GPU", 0) >= 1)
