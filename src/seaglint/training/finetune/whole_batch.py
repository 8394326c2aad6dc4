"""Layers that look at the whole batch, made to act the same when they are given only some of its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from seaglint.training.finetune.distributed import Team


@dataclass
class Piece:
    """The rows that the network is given. Tensors, since a compiled network is fixed to plain numbers."""

    rows: Tensor | None = None
    """None for the whole batch."""
    batch: Tensor | None = None
    """A one for each row of the batch."""


def drop_paths_by_batch(network: nn.Module, piece: Piece) -> None:
    """Make stochastic depth draw for the whole batch, so that a row's fate does not depend on the cut."""
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, DropPath):
                setattr(parent, name, _DropPath(child, piece))


class _DropPath(nn.Module):
    def __init__(self, drop: Callable[[Tensor], Tensor], piece: Piece) -> None:
        super().__init__()
        self.drop, self.piece = drop, piece

    def forward(self, x: Tensor) -> Tensor:
        rows, batch = self.piece.rows, self.piece.batch
        if rows is None or batch is None or not self.training or x.shape[0] % rows.shape[0]:
            return self.drop(x)
        # Some networks fold each image's windows into the batch.
        windows = x.shape[0] // rows.shape[0]
        kept = self.drop(x.new_ones(batch.shape[0] * windows)).view(-1, windows)[rows]
        return x * kept.view(-1, *[1] * (x.ndim - 1))


class SharedBatchNorm(TorchFunctionMode):
    """Within this, batch norm takes its statistics over the rows of all the team's processes.

    torch's SyncBatchNorm runs on GPUs only, and makes the host wait at every layer.
    """

    def __init__(self, team: Team) -> None:
        self.team = team

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        shared = func is nn.functional.batch_norm and kwargs["training"]
        return (self._normalise if shared else func)(*args, **kwargs)

    def _normalise(
        self,
        x: Tensor,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        weight: Tensor | None,
        bias: Tensor | None,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Tensor:
        wide = x.float()
        # In doubles, since the variance is the difference of two large sums.
        variance, mean = (
            part.double() for part in torch.var_mean(wide, [0, *range(2, x.ndim)], correction=0)
        )
        sums = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * (x.numel() // x.shape[1])
        count, total, squares = _Total.apply(sums, self.team)
        mean = total / count
        variance = (squares / count - mean**2).clamp(min=0)
        if running_mean is not None and running_var is not None:
            with torch.no_grad():
                running_mean.lerp_(mean.float(), momentum)
                running_var.lerp_((variance * count / (count - 1)).float(), momentum)
        scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
        shift = (0 if bias is None else bias) - mean * scale
        shape = (-1, *[1] * (x.ndim - 2))
        normal: Tensor = wide * scale.float().view(shape) + shift.float().view(shape)
        return normal.to(x.dtype)


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, own: Tensor, team: Team) -> Tensor:
        context.team = team
        return team.total(own.clone())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.team.total(gradient.clone(memory_format=torch.contiguous_format)), None
