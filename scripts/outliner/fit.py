"""The training loop."""

import numpy as np
import torch
from numpy.random import Generator
from outliner.network import UNet
from outliner.pseudo_masks import IGNORED
from outliner.samples import Samples
from torch import Tensor
from torch.nn import functional

BATCH_SIZE = 16


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, plus each image's Dice loss, so that a thin slick counts as much as a wide one."""
    counted, oil = (targets != IGNORED).float(), (targets == 1).float()
    entropy = functional.binary_cross_entropy_with_logits(logits, oil, counted)
    chance = logits.sigmoid() * counted
    dice = (2 * (chance * oil).sum((1, 2)) + 30) / ((chance + oil).sum((1, 2)) + 30)
    return 6 * entropy + (1 - dice).mean()


def fit(samples: Samples, rng: Generator, steps: int) -> UNet:
    network = UNet().to(memory_format=torch.channels_last)
    kernels = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    # Muon takes matrices. These share the kernels' memory.
    matrices = [kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in kernels]
    optimisers = (
        torch.optim.Muon(matrices, 4e-3, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 4e-3, weight_decay=0),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 50, 1, 1.4 * (1 - step / steps))
        )
        for each in optimisers
    ]
    losses = []
    for step in range(1, steps + 1):
        images, targets = (
            torch.from_numpy(np.stack(part))
            for part in zip(*(samples(rng) for _ in range(BATCH_SIZE)), strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(images.contiguous(memory_format=torch.channels_last))
        network.zero_grad()
        (error := loss(logits[:, 0].float(), targets)).backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        losses.append(error.item())
        if step % 250 == 0:
            print(f"step {step:,} of {steps:,}: loss {np.mean(losses[-250:]):.3f}", flush=True)
    return network.eval()
