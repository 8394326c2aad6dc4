"""Gradient accumulation: a batch in micro-batches that fit the memory."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

import torch
from accelerate.utils import find_executable_batch_size
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from seaglint.errors import SeaglintError
from seaglint.progress import log
from seaglint.training.finetune import launch

T = TypeVar("T")


@dataclass
class MicroBatches:
    """How one process takes its share of a batch. `retry` gives up speed until the work succeeds."""

    size: int
    compiled: bool
    recomputed: bool = False

    def retry(self, work: Callable[[], T]) -> T:
        def attempt(_size: int) -> T:
            return work()

        try:
            found: T = find_executable_batch_size(attempt, self.size, self._use_less_memory)()
        except RuntimeError as error:
            # Compilers fail in many ways. A fault of the network's own comes again uncompiled.
            if not self.compiled or isinstance(error, torch.OutOfMemoryError):
                raise
            log.info("Going on uncompiled: torch.compile failed here (%s).", type(error).__name__)
        else:
            return found
        self.compiled = False
        return self.retry(work)

    def agree(self, half: torch.dtype | None) -> None:
        """Take the most cautious of the processes' settings."""
        if len(set(launch.gather([None, torch.float16, torch.bfloat16].index(half)))) > 1:
            raise SeaglintError("The processes differ in precision. Set SEAGLINT_PRECISION=f32 for them all.")
        self.size, self.compiled = int(min(launch.gather(self.size))), all(launch.gather(self.compiled))
        self.recomputed = any(launch.gather(self.recomputed))

    def backward(self, network: nn.Module, count: int, loss: Callable[[slice], Tensor]) -> None:
        """Give `network` the gradient of the mean `loss` of `count` rows, which the processes share."""
        accelerator, rank, processes = launch.accelerator.get(), launch.rank(), launch.processes()
        # SyncBatchNorm needs as many passes in every process, and batch norm two rows in a pass.
        fewest = 2 if has_batch_norm(network) else 1
        passes = max(1, min(math.ceil(count / processes / self.size), count // max(processes, fewest)))
        edges = [count * part // (processes * passes) for part in range(processes * passes + 1)]
        network.train().zero_grad()
        for part in range(rank * passes, (rank + 1) * passes):
            rows = slice(edges[part], edges[part + 1])
            with accelerator.no_sync(network) if accelerator and (part + 1) % passes else nullcontext():
                # DDP averages over the processes, whose shares may differ by a row.
                torch.autograd.backward(loss(rows) * ((rows.stop - rows.start) * processes / count))

    def _use_less_memory(self) -> int:
        if self.size > 1:
            self.size = math.ceil(self.size / 2)
            log.info("Memory is short: accumulating gradients over micro-batches of %d.", self.size)
        elif not self.recomputed:
            self.recomputed = True
            log.info("Memory is short: recomputing activations instead of keeping them.")
        else:
            raise torch.OutOfMemoryError
        return self.size


def has_batch_norm(network: nn.Module) -> bool:
    return any(isinstance(module, _BatchNorm) for module in network.modules())
