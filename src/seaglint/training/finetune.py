"""Teach a backbone: the only gradients in Seaglint."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from timm.utils import ModelEmaV3
from torch import Tensor, nn

from seaglint.errors import SeaglintError
from seaglint.openset.arrays import Allowed
from seaglint.openset.linear import LinearHead
from seaglint.progress import log, track
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.modules import build, weights_of
from seaglint.runtime.on_torch import half_precision, torch_device
from seaglint.training.augment import augment
from seaglint.training.checkpoint import Checkpoint
from seaglint.training.recipe import Recipe
from seaglint.training.schedule import cosine, plateau

WEIGHT_DECAY = 0.05
CHECKPOINT_TIME_SHARE = 0.1


@dataclass(frozen=True)
class Pictures:
    images: NDArray[np.float16]
    """Prepared: (N, H, W)."""
    allowed: Allowed


@dataclass(frozen=True)
class Tuned:
    backbone: Backbone
    layer: LinearHead


class Classifier(nn.Module):
    def __init__(self, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.extractor = build(replace(backbone, pooling="last"))
        with torch.no_grad():
            width = self.extractor(torch.zeros(1, 1, backbone.size_px, backbone.size_px)).shape[1]
        self.layer = nn.Linear(width, classes)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.layer(self.extractor(images))
        return logits


def average(network: nn.Module, decay: float) -> ModelEmaV3:
    """ema = decay * ema + (1 - decay) * live, buffers included. Until then, the mean of all steps so far."""
    return ModelEmaV3(network, decay, use_warmup=True, warmup_power=1)


def loss_of(logits: Tensor, allowed: Tensor, smoothing: float = 0) -> Tensor:
    """Cross-entropy, where the right answer is any of the allowed classes."""
    log_p = logits.float().log_softmax(1)
    right = log_p.masked_fill(~allowed, -math.inf).logsumexp(1)
    return -((1 - smoothing) * right + smoothing * log_p.mean(1)).mean()


def fine_tune(
    start: Backbone,
    fit: Pictures,
    validation: Pictures,
    recipe: Recipe,
    seed: int,
    device: str,
    checkpoint_file: Path,
    decays: Sequence[float],
) -> dict[float, Tuned]:
    """The network after `recipe.epochs`, averaged with each of `decays` (0 is the live network).

    It goes on from `checkpoint_file` if that exists, and ends as an unbroken run would.
    """
    place = torch_device(device)
    cuda = [place] if place.type == "cuda" else []
    with torch.random.fork_rng(devices=cuda), torch.backends.cudnn.flags(enabled=True, deterministic=True):
        torch.manual_seed(seed)
        run = _Run(Classifier(start, fit.allowed.shape[1]), recipe, place, decays)
        try:
            run.learn(fit, validation, seed, checkpoint_file)
        except torch.OutOfMemoryError as error:
            raise SeaglintError(f"{place} ran out of memory. Lower --batch-size or --size.") from error
    tuned = {}
    for decay in decays:
        network = run.averages[decay].module if decay else run.network
        layer = LinearHead(
            *(value.detach().cpu().numpy() for value in (network.layer.weight, network.layer.bias))
        )
        tuned[decay] = Tuned(replace(start, weights=weights_of(network.extractor.trunk)), layer)
    return tuned


class _Run:
    def __init__(
        self, network: Classifier, recipe: Recipe, device: torch.device, decays: Sequence[float]
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe, self.device, self.half = recipe, device, half_precision(device)
        self.averages = {decay: average(self.network, decay) for decay in decays if decay}
        # With no weight decay, AdamW is Adam.
        decay = WEIGHT_DECAY if recipe.optimiser == "adamw" else 0.0
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=decay, fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.half == torch.float16)

    def learn(self, fit: Pictures, validation: Pictures, seed: int, file: Path) -> None:
        recipe = self.recipe
        modules = {"live": self.network, **{f"ema {decay}": ema for decay, ema in self.averages.items()}}
        checkpoint = Checkpoint(file, modules, self.optimiser, self.scaler)
        if losses := checkpoint.restore():
            log.info("Resuming after epoch %d of %d.", len(losses), recipe.epochs)
        per_epoch = max(1, len(fit.images) // recipe.batch_size)
        steps, next_save = range(len(losses) * per_epoch, recipe.epochs * per_epoch), 0.0
        for step in track(steps, "Fine-tuning", len(steps)):
            epoch, number = divmod(step, per_epoch)
            if number == 0:
                # Each epoch has its own seed, so that a resumed run draws the same numbers.
                rng = np.random.default_rng([seed, epoch])
                batches = np.array_split(_draw(fit.allowed, rng), per_epoch)
                torch.manual_seed(int(rng.integers(2**62)))
                generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
            share = plateau(losses) if recipe.schedule == "plateau" else cosine(step, steps.stop)
            images, allowed = self._tensors(fit, batches[number])
            self._step(augment(images, recipe, generator), allowed, recipe.learning_rate * share, step)
            if number == per_epoch - 1:
                losses.append(self._validate(validation))
                log.info("Epoch %d of %d: validation loss %.3f.", epoch + 1, recipe.epochs, losses[-1])
                if not math.isfinite(losses[-1]):
                    raise SeaglintError("Fine-tuning diverged. Lower --learning-rate.")
                if (now := time.monotonic()) > next_save or len(losses) == recipe.epochs:
                    checkpoint.save(losses)
                    next_save = now + (time.monotonic() - now) / CHECKPOINT_TIME_SHARE

    def _tensors(self, pictures: Pictures, rows: NDArray[np.intp]) -> tuple[Tensor, Tensor]:
        images = torch.from_numpy(pictures.images[rows]).to(self.device).float()[:, None]
        return images, torch.from_numpy(pictures.allowed[rows]).to(self.device)

    def _logits(self, images: Tensor) -> Tensor:
        with torch.autocast(self.device.type, self.half, self.half is not None):
            logits: Tensor = self.network(images)
        return logits

    def _step(self, images: Tensor, allowed: Tensor, rate: float, step: int) -> None:
        self.network.train()
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        loss = loss_of(self._logits(images), allowed, self.recipe.label_smoothing)
        torch.autograd.backward(self.scaler.scale(loss))
        self.scaler.step(self.optimiser)
        self.scaler.update()
        for ema in self.averages.values():
            ema.update(self.network, step=step + 1)

    @torch.no_grad()
    def _validate(self, pictures: Pictures) -> float:
        self.network.eval()
        count, total = len(pictures.images), 0.0
        for rows in np.array_split(np.arange(count), math.ceil(count / self.recipe.batch_size)):
            images, allowed = self._tensors(pictures, rows)
            total += float(loss_of(self._logits(images), allowed)) * len(rows)
        return total / count


def _draw(allowed: Allowed, rng: np.random.Generator) -> NDArray[np.intp]:
    """One epoch's rows, shuffled. A class's share goes as the root of its size, so small ones are learned."""
    _, kind, sizes = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
    order = rng.permutation(len(kind))
    reach = np.cumsum(sizes[kind[order]] ** -0.5)
    # Evenly spaced draws: equal classes give every row exactly once.
    marks = (np.arange(len(kind)) + 0.5) * reach[-1] / len(kind)
    return rng.permutation(order[np.searchsorted(reach, marks)])
