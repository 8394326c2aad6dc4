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

from seaglint.errors import SeaglintError, UsageError
from seaglint.openset.arrays import Allowed
from seaglint.openset.linear import LinearHead
from seaglint.progress import log, track
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import full_precision
from seaglint.runtime.torch.modules import build, weights_of
from seaglint.runtime.torch.network import half_precision, limit_threads, to_device, torch_device
from seaglint.training.finetune.augment import augment
from seaglint.training.finetune.checkpoint import Checkpoint
from seaglint.training.finetune.distributed import Team
from seaglint.training.finetune.microbatch import Passes, release
from seaglint.training.finetune.schedule import cosine, draw_epoch, plateau
from seaglint.training.recipe import Recipe

WEIGHT_DECAY = 0.05
CHECKPOINT_TIME_SHARE = 0.1
STEPS_WORTH_COMPILING = 5000
"""On a GPU. A count rather than a time, so that a run is compiled every time or never."""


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

    It goes on from `checkpoint_file` if that exists, and ends as an unbroken run would. Processes that have
    joined (`launch.join`) all make this call, and share each batch.
    """
    team = Team.on(torch_device(device))
    if team.size > (smallest := min(recipe.batch_size, len(fit.images))):
        raise UsageError(
            f"{team.size} processes cannot share batches of {smallest}. Launch fewer, or raise --batch-size."
        )
    limit_threads()
    cuda = [team.device] if team.device.type == "cuda" else []
    try:
        with torch.random.fork_rng(cuda), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(seed)
            network = Classifier(start, fit.allowed.shape[1])
            run = _Run(network, recipe, team, decays, len(fit.images))
            run.learn(fit, validation, seed, checkpoint_file)
    except torch.OutOfMemoryError as error:
        raise SeaglintError(
            f"{team.device} ran out of memory for {start.name} at {start.size_px} px. "
            "Stop what else uses it and repeat the command, or choose a smaller --size or --backbone."
        ) from error
    tuned = {decay: _tuned(start, run.averages[decay].module if decay else network) for decay in decays}
    del run, network
    release(team.device)
    return tuned


def _tuned(start: Backbone, network: Classifier) -> Tuned:
    weight, bias = (value.detach().cpu().numpy() for value in network.layer.parameters())
    layer = LinearHead(weight, bias)
    return Tuned(replace(start, weights=weights_of(network.extractor.trunk)), layer)


class _Run:
    def __init__(
        self, network: Classifier, recipe: Recipe, team: Team, decays: Sequence[float], chips: int
    ) -> None:
        self.recipe, self.team, device = recipe, team, team.device
        half = None if full_precision() else half_precision(device)
        if not team.agrees(str(half)):
            raise SeaglintError("The processes differ in precision. Set SEAGLINT_PRECISION=f32 for them all.")
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averages = {decay: average(self.network, decay) for decay in decays if decay}
        # With no weight decay, AdamW is Adam.
        decay = WEIGHT_DECAY if recipe.optimiser == "adamw" else 0.0
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=decay, fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=half == torch.float16)
        self.per_epoch = max(1, chips // recipe.batch_size)
        compiled = device.type == "cuda" and recipe.epochs * self.per_epoch >= STEPS_WORTH_COMPILING
        self.passes = Passes(self.network, team, half, compiled)

    def learn(self, fit: Pictures, validation: Pictures, seed: int, file: Path) -> None:
        recipe, per_epoch = self.recipe, self.per_epoch
        self.passes.rehearse(self._tensors(fit, np.arange(math.ceil(len(fit.images) / per_epoch)))[0])
        modules = {"live": self.network, **{f"ema {decay}": ema for decay, ema in self.averages.items()}}
        checkpoint = Checkpoint(file, modules, self.optimiser, self.scaler, self.team)
        if losses := checkpoint.restore():
            log.info("Resuming after epoch %d of %d.", len(losses), recipe.epochs)
        steps, next_save = range(len(losses) * per_epoch, recipe.epochs * per_epoch), 0.0
        for step in track(steps, "Fine-tuning", len(steps)):
            epoch, number = divmod(step, per_epoch)
            if number == 0:
                # Each epoch has its own seed, so that a resumed run draws the same numbers.
                rng = np.random.default_rng([seed, epoch])
                batches = np.array_split(draw_epoch(fit.allowed, rng), per_epoch)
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
        # No process leaves before the last checkpoint is written.
        self.team.gather(0)

    def _tensors(self, pictures: Pictures, rows: NDArray[np.intp]) -> tuple[Tensor, Tensor]:
        images, allowed = (
            to_device(torch.from_numpy(part[rows]), self.team.device)
            for part in (pictures.images, pictures.allowed)
        )
        return images.float()[:, None], allowed

    def _step(self, images: Tensor, allowed: Tensor, rate: float, step: int) -> None:
        def loss(logits: Tensor, rows: slice) -> Tensor:
            return self.scaler.scale(loss_of(logits, allowed[rows], self.recipe.label_smoothing))

        self.passes.backward(images, loss)
        self.optimiser.param_groups[0]["lr"] = rate
        self.scaler.step(self.optimiser)
        self.scaler.update()
        for ema in self.averages.values():
            ema.update(self.network, step=step + 1)

    def _validate(self, pictures: Pictures) -> float:
        count = len(pictures.images)
        own, losses = self.team.share(count), []
        batches = math.ceil(len(own) / self.recipe.batch_size)
        for rows in np.array_split(np.array(own), batches) if own else ():
            images, allowed = self._tensors(pictures, rows)
            losses.append((loss_of(self.passes.logits(images), allowed), len(rows)))
        return self.team.sum(sum(float(loss) * rows for loss, rows in losses)) / count
