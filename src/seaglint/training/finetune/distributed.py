"""What the processes of one fine-tuning run tell each other. Only numbers and JSON travel, never a pickle."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, distributed

from seaglint.errors import SeaglintError
from seaglint.training.finetune.launch import processes

State = tuple[dict[str, Tensor], dict[str, str]]
"""Tensors on the CPU, and notes about them."""


@dataclass(frozen=True)
class Team:
    """Every process must make the same calls in the same order. A team of one sends nothing."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def on(cls, device: torch.device) -> Self:
        """The processes that have joined."""
        if processes() > 1 and distributed.is_initialized():
            return cls(device, distributed.get_rank(), distributed.get_world_size())
        return cls(device)

    def share(self, count: int) -> range:
        """This process's part of `count` rows. The parts differ by one row at most."""
        return range(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def total(self, own: Tensor) -> Tensor:
        """The sum over the processes, written over `own`."""
        return self._send(distributed.all_reduce, own)

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """`total` of each, in one message."""
        if self.size > 1:
            flat = self.total(torch.cat([tensor.flatten() for tensor in tensors]))
            for tensor, part in zip(tensors, torch.split(flat, [t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view(tensor.shape))

    def sum(self, own: float) -> float:
        if self.size == 1:
            return own
        return float(self.total(torch.tensor([own], dtype=torch.float64, device=self.device)))

    def gather(self, own: int) -> list[int]:
        places = [own * (rank == self.rank) for rank in range(self.size)]
        return self.total(torch.tensor(places, device=self.device)).tolist()

    def agrees(self, text: str) -> bool:
        return len(set(self.gather(int(hashlib.sha256(text.encode()).hexdigest()[:15], 16)))) == 1

    def from_main(self, state: State) -> State:
        """The main process's `state`."""
        tensors, notes = state
        layout = {name: (str(t.dtype).removeprefix("torch."), t.shape) for name, t in tensors.items()}
        text = json.dumps([layout, notes]).encode()
        length = self.gather(len(text))[0]
        letters = self._broadcast(torch.tensor([*text.ljust(length)[:length]], dtype=torch.uint8))
        layout, notes = json.loads(letters.numpy().tobytes())
        if self.rank:
            tensors = {
                name: torch.empty(shape, dtype=getattr(torch, kind)) for name, (kind, shape) in layout.items()
            }
        return {name: self._broadcast(tensors[name]) for name in layout}, notes

    def _broadcast(self, tensor: Tensor) -> Tensor:
        sent = self._send(distributed.broadcast, tensor.to(self.device), src=0)
        return sent.cpu() if self.rank else tensor

    def _send(self, collective: Callable[..., Any], tensor: Tensor, **options: int) -> Tensor:
        if self.size > 1:
            try:
                collective(tensor, **options)
            except RuntimeError as error:
                raise SeaglintError(
                    f"Process {self.rank} lost touch with another ({str(error).splitlines()[0]}). "
                    "Mend what that one reported, and repeat the command to resume."
                ) from error
        return tensor
