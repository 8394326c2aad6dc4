"""Workers on a Ray cluster. Each holds the model and one task at a time, so a death has one suspect."""

import os
import time
import uuid
from collections import defaultdict, deque
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Generic, TypeVar

import ray
from ray._private.state import available_resources_per_node
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from seaglint.cluster.placement import Place, places
from seaglint.cluster.worker import Duty, actor_class, packed
from seaglint.errors import SeaglintError, UsageError
from seaglint.model.model import Model
from seaglint.progress import log

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
ATTEMPTS = 3
LOOK_EVERY_S, PATIENCE_S, TIDY_S = 2, 600, 5
MODEL_COPIES = 3
"""In a worker's memory at once: as read, as a graph, and compiled."""


@dataclass(eq=False)
class Ticket(Generic[Task, Outcome]):
    """A task's progress. Closed without an outcome, it has used up its attempts."""

    task: Task
    attempts: int
    outcome: Outcome | None = None
    closed: bool = False


@dataclass(eq=False)
class _Worker:
    actor: Any
    place: Place
    asked_at: float
    call: Any
    """What it is doing: greeting, loading or running its ticket. None while idle."""
    host: str = ""
    loaded: bool = False
    ticket: Ticket[Any, Any] | None = None


class Pool(Generic[Task, Outcome]):
    """Grows with the work and the cluster's free resources. It acts only within `step`."""

    def __init__(self, model: Model, duty: Duty[Task, Outcome]) -> None:
        self._on_gpus = _on_gpus(duty.predict_options.device)
        bundle = packed(model)
        self._memory_bytes = duty.memory_bytes + MODEL_COPIES * sum(file.size for file in bundle.values())
        self._cargo = ray.put(bundle), model.name, duty
        self._job, self._actor_class = uuid.uuid4().hex, ray.remote(actor_class())
        self._workers: list[_Worker] = []
        self._waiting: deque[Ticket[Task, Outcome]] = deque()
        self._false_starts: dict[str | None, set[float]] = defaultdict(set)
        self._warned: set[str] = set()
        self._next_look = 0.0

    def __len__(self) -> int:
        return len(self._workers)

    def submit(self, task: Task, attempts: int = ATTEMPTS) -> Ticket[Task, Outcome]:
        self._waiting.append(Ticket(task, attempts))
        return self._waiting[-1]

    def step(self, to_come: int = 0) -> Ticket[Task, Outcome] | None:
        """Wait for one reply, and give the ticket that it closed. `to_come` tasks are yet to be submitted."""
        if time.monotonic() >= self._next_look or not self._workers:
            self._grow(to_come + len(self._waiting) + sum(bool(w.ticket) for w in self._workers))
        self._hand_out()
        # Ray reports the first that is ready, so the worker just served goes last.
        calls = {worker.call: worker for worker in self._workers if worker.call is not None}
        ready, _ = ray.wait(list(calls), timeout=LOOK_EVERY_S)
        if not ready:
            return None
        self._workers.remove(worker := calls[ready[0]])
        self._workers.append(worker)
        ticket = worker.ticket
        self._hear(worker)
        self._hand_out()
        return ticket if ticket and ticket.closed else None

    def close(self) -> None:
        """Release every worker, busy or not."""
        try:
            calls = [worker.actor.tidy.remote() for worker in self._workers if worker.host]
            ray.wait(calls, num_returns=len(calls), timeout=TIDY_S)
        finally:
            for worker in self._workers:
                ray.kill(worker.actor)

    def _hand_out(self) -> None:
        for worker in self._workers:
            if worker.call is None and self._waiting:
                worker.ticket = self._waiting.popleft()
                worker.call = worker.actor.run.remote(worker.ticket.task)

    def _hear(self, worker: _Worker) -> None:
        try:
            reply, worker.call = ray.get(worker.call), None
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, UsageError):
                raise error.cause from None
            cause = error.cause if isinstance(error.cause, SeaglintError) else repr(error.cause)
            raise SeaglintError(f"The worker on {worker.host or error.ip} failed: {cause}") from error
        except ray.exceptions.RayError:
            return self._lose(worker)
        if ticket := worker.ticket:
            (ticket.outcome, warnings), ticket.closed, worker.ticket = reply, True, None
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    log.warning("%s: %s", worker.host, warning)
        elif not worker.host:
            worker.host = _checked(*reply)
            worker.call = worker.actor.load.remote(*self._cargo)
        elif not worker.loaded:
            worker.loaded, place = True, worker.place
            log.info("A worker is ready on %s (cores: %d, GPUs: %d).", worker.host, place.cores, place.gpus)
        return None

    def _lose(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        ray.kill(worker.actor)
        if worker.host:
            log.warning("A worker on %s was lost.", worker.host)
        if not worker.loaded:
            self._false_starts[worker.place.node].add(worker.asked_at)
        if ticket := worker.ticket:
            ticket.attempts -= 1
            ticket.closed = not ticket.attempts
            if ticket.attempts:
                self._waiting.appendleft(ticket)
        # Idle workers may have gone with the same node, and must not cost a task its attempts.
        for other in self._workers:
            if other.call is None:
                other.call = other.actor.greet.remote()

    def _grow(self, tasks: int) -> None:
        now = time.monotonic()
        self._next_look = now + LOOK_EVERY_S
        for unplaced in [w for w in self._workers if not w.host and now - w.asked_at > PATIENCE_S]:
            self._lose(unplaced)
        if tasks <= len(self._workers):
            return
        found = places(self._free(), tasks - len(self._workers), self._on_gpus, self._memory_bytes)
        if not found and not self._workers:
            if len(self._false_starts[None]) >= ATTEMPTS:
                raise SeaglintError(
                    "--cluster: no worker could be started. Check the nodes' memory, and `ray status`."
                )
            log.warning("The cluster has no room for a worker. Waiting for some.")
            found = [Place(None, 1, int(self._on_gpus), 0)]
        self._workers += [self._start(place, now) for place in found]

    def _free(self) -> dict[str, dict[str, float]]:
        """Ray's figures lag, so this pool's own workers are counted here too."""
        left = {node["NodeID"]: dict(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        for place in (worker.place for worker in self._workers if worker.place.node in left):
            for name, amount in place.resources.items():
                left[place.node][name] = left[place.node].get(name, 0) - amount
        return {
            node: {name: min(amount, left[node].get(name, 0)) for name, amount in free.items()}
            for node, free in available_resources_per_node().items()
            if node in left and len(self._false_starts[node]) < ATTEMPTS
        }

    def _start(self, place: Place, now: float) -> _Worker:
        environment = {
            # Ray sets this only where the node's own environment has not.
            "OMP_NUM_THREADS": str(place.cores),
            **({} if place.gpus else {"CUDA_VISIBLE_DEVICES": ""}),
            **{name: value for name, value in os.environ.items() if name == "SEAGLINT_PRECISION"},
        }
        actor = self._actor_class.options(
            num_cpus=place.cores,
            num_gpus=place.gpus,
            memory=place.memory_bytes or None,
            scheduling_strategy=place.node and NodeAffinitySchedulingStrategy(place.node, soft=False),
            max_concurrency=2,  # So that a busy worker can tidy up.
        ).remote(self._job, environment)
        return _Worker(actor, place, now, actor.greet.remote())


def _on_gpus(device: str) -> bool:
    if device.startswith("cuda:"):
        raise UsageError(
            f"--device {device}: on a cluster, Ray gives each worker its GPU. Use --device cuda."
        )
    return device == "cuda" or (device == "auto" and ray.available_resources().get("GPU", 0) >= 1)


def _checked(host: str, version: str | None) -> str:
    if version != (own := metadata.version("seaglint")):
        raise SeaglintError(
            f"--cluster: {host} has {f'Seaglint {version}' if version else 'no Seaglint'}, and this command "
            f"is from {own}. Install the same version on every node."
        )
    return host
