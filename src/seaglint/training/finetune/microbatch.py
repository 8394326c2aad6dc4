"""A batch's passes through the network: shared between processes, and cut into pieces that fit the memory."""

import gc
from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from seaglint.progress import log
from seaglint.training.finetune.distributed import Team
from seaglint.training.finetune.whole_batch import Piece, SharedBatchNorm, drop_paths_by_batch

Loss = Callable[[Tensor, slice], Tensor]
"""The mean loss of some rows of the batch, from their logits."""


class Passes:
    def __init__(self, network: nn.Module, team: Team, half: torch.dtype | None, compiled: bool) -> None:
        self.network, self.team, self.half = network, team, half
        self.pieces, self._piece = 1, Piece()
        drop_paths_by_batch(network, self._piece)
        self._batch_norm = any(isinstance(module, _BatchNorm) for module in network.modules())
        # Processes that share batch norm talk in mid-pass, where none can start again on its own.
        self._in_step = self._batch_norm and team.size > 1
        self._may_recompute = not self._in_step
        self._compiled: Callable[[Tensor], Tensor] | None = None
        self._compile = compiled and not self._in_step
        saved = network.state_dict().keys()
        self._statistics = [buffer for name, buffer in network.named_buffers() if name in saved]

    def rehearse(self, images: Tensor) -> None:
        """Where the pieces cannot change later, settle them now on the largest batch. Nothing is learned."""
        if not self._in_step:
            return
        # Room for the optimiser's two moments, which come later, and as much again as one to spare.
        room = [torch.empty_like(weight) for weight in self.network.parameters() for _ in range(3)]
        undo = self._undo()
        self._until_it_fits(images, lambda logits, _: logits.float().mean(), Team(self.team.device))
        undo()
        del room
        self.pieces = max(self.team.gather(self.pieces))

    def backward(self, images: Tensor, loss: Loss) -> None:
        """Give every process the gradient of the whole batch's mean loss."""
        self.network.zero_grad()
        if self._in_step:
            self._accumulate(images, loss, self.team)
        else:
            self._until_it_fits(images, loss, self.team)
        self.team.add_up([weight.grad for weight in self.network.parameters() if weight.grad is not None])

    @torch.no_grad()
    def logits(self, images: Tensor) -> Tensor:
        """The answers of the network as it would predict."""
        self.network.eval()
        return torch.cat([self._predict(piece) for piece in images.chunk(self.pieces)])

    def _predict(self, images: Tensor) -> Tensor:
        try:
            return self._run(self.network, images)
        except torch.OutOfMemoryError:
            if len(images) == 1:
                raise
        return torch.cat([self._predict(half) for half in images.chunk(2)])

    def _run(self, network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, self.half, self.half is not None):
            return network(images)

    def _until_it_fits(self, images: Tensor, loss: Loss, norm_team: Team) -> None:
        undo = self._undo()
        while True:
            try:
                if self._compile and self._compiled is None:
                    self._compiled = torch.compile(self.network)
                return self._accumulate(images, loss, norm_team)
            except torch.OutOfMemoryError:
                if not self._ask_for_less(len(images)):
                    raise
            except Exception as error:
                # Compilers fail in many ways. A fault of the network's own comes again uncompiled.
                if not self._compile:
                    raise
                log.info("Going on uncompiled: torch.compile failed here (%s).", type(error).__name__)
                self._compile, self._compiled = False, None
            # Only now has the error let go of the failed pass's tensors.
            undo()
            release(images.device)

    def _accumulate(self, images: Tensor, loss: Loss, norm_team: Team) -> None:
        self.network.train()
        network = self.network if self._compiled is None else self._compiled
        count, device, share = len(images), images.device, self.team.share(len(images))
        pieces, rewind = min(self.pieces, self._most_pieces(count)), _random_state(device)
        for start, stop in pairwise(share.start + len(share) * n // pieces for n in range(pieces + 1)):
            rewind()
            self._piece.rows = self._piece.batch = None
            if stop - start < count:
                self._piece.rows = torch.arange(start, stop, device=device)
                self._piece.batch = images.new_ones(count)
            with SharedBatchNorm(norm_team) if self._in_step else nullcontext():
                logits = self._run(network, images[start:stop])
            torch.autograd.backward(loss(logits, slice(start, stop)) * ((stop - start) / count))

    def _most_pieces(self, count: int) -> int:
        # Batch norm needs two rows, and the same number of pieces in every process.
        return max(1, count // max(2, self.team.size)) if self._batch_norm else len(self.team.share(count))

    def _ask_for_less(self, count: int) -> bool:
        if self.pieces < (most := self._most_pieces(count)):
            self.pieces *= 2
            log.info(
                "Memory is short: taking each batch in %d pieces%s.",
                min(self.pieces, most),
                ", which batch norm sees one at a time" if self._batch_norm else "",
            )
            return True
        trunks = [module for module in self.network.modules() if hasattr(module, "set_grad_checkpointing")]
        if not (self._may_recompute and trunks):
            return False
        self._may_recompute = False
        try:
            trunks[0].set_grad_checkpointing()  # type: ignore[operator]
        except AssertionError:  # How timm says that an architecture cannot.
            return False
        log.info("Memory is short: recomputing activations instead of keeping them.")
        return True

    def _undo(self) -> Callable[[], None]:
        """A way back to this moment, from a pass that was broken off."""
        statistics, rewind = [buffer.clone() for buffer in self._statistics], _random_state(self.team.device)

        def undo() -> None:
            self.network.zero_grad()
            rewind()
            for buffer, kept in zip(self._statistics, statistics, strict=True):
                buffer.copy_(kept)

        return undo


def release(device: torch.device) -> None:
    """Hand back the GPU memory of tensors that are no longer used."""
    if device.type == "cuda":
        gc.collect()
        torch.cuda.empty_cache()


def _random_state(device: torch.device) -> Callable[[], None]:
    """A way back to the generator's present state."""
    if device.type == "cpu":
        state = torch.get_rng_state()
        return lambda: torch.set_rng_state(state)
    module = torch.get_device_module(device)
    state = module.get_rng_state(device)
    return lambda: module.set_rng_state(state, device)
