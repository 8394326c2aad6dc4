"""Where on a cluster to put workers, and with how many cores."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

Resources = Mapping[str, float]
"""In Ray's words: `CPU`, `GPU`, and `memory` in bytes."""
MOST_CORES_A_GPU = 8


@dataclass(frozen=True)
class Place:
    node: str | None
    """None leaves the choice to Ray, which waits for room, and adds a node if the cluster scales itself."""
    cores: int
    gpus: int
    memory_bytes: int

    @property
    def resources(self) -> Resources:
        return {"CPU": self.cores, "GPU": self.gpus, "memory": self.memory_bytes}


def places(free: Mapping[str, Resources], wanted: int, on_gpus: bool, memory_bytes: int) -> list[Place]:
    """Up to `wanted` workers: one to a GPU or a core, as far as each node's memory goes.

    Many small workers beat a few large ones, since reading and drawing use one core. Where work or memory
    is short, a node's workers share its cores out.
    """
    room = {
        node: int(min(has.get("CPU", 0), has.get("GPU" if on_gpus else "CPU", 0)))
        for node, has in free.items()
    }
    room = {node: min(most, int(free[node].get("memory", 0) // memory_bytes)) for node, most in room.items()}
    # Each next worker goes where it gets the most cores.
    seats = [(free[node]["CPU"] / rank, node) for node, most in room.items() for rank in range(1, most + 1)]
    chosen = Counter(node for _, node in sorted(seats, reverse=True)[: max(wanted, 0)])
    found = []
    for node, count in chosen.items():
        each, spare = divmod(int(free[node]["CPU"]), count)
        for cores in [each + 1] * spare + [each] * (count - spare):
            cores = min(cores, MOST_CORES_A_GPU) if on_gpus else cores
            found.append(Place(node, cores, int(on_gpus), memory_bytes))
    return found
