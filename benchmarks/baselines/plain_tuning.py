"""Fine-tuning as a timm user would write it, and a clock for it and for `fine_tune`."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_post_hook
from torchvision.transforms import InterpolationMode, v2

from seaglint.chips.prepare import prepare
from seaglint.runtime.torch.precision import half_precision
from seaglint.training.finetune.loop import WEIGHT_DECAY, PreparedChips, fine_tune
from seaglint.training.finetune.schedule import cosine

WARM_UP_STEPS = 2


def plain_network(start, classes):
    """The same architecture and weights as `start`, from timm alone."""
    state = load_file(start.weights.file())
    options = {"in_chans": 1, "num_classes": classes}
    if isinstance(start.weights.source, str):
        options |= {"pretrained": True, "pretrained_cfg_overlay": {"state_dict": state}}
    try:
        network = timm.create_model(start.name, img_size=start.size_px, **options)
    except TypeError:
        network = timm.create_model(start.name, **options)
    if "pretrained" not in options:
        network.load_state_dict(state, strict=False)
    return network


class Augmented(torch.utils.data.Dataset):
    """The recipe's five augmentations, from torchvision. Its interpolation is bilinear, ours bicubic."""

    def __init__(self, pictures, recipe):
        self.images, self.labels = torch.from_numpy(pictures.images), pictures.allowed.argmax(1)
        self.transform = v2.Compose(
            [
                v2.RandomRotation(180, InterpolationMode.BILINEAR),
                v2.RandomHorizontalFlip(),
                v2.RandomVerticalFlip(),
                v2.RandomResizedCrop(self.images.shape[1:], (recipe.crop**2, 1), (1, 1)),
                v2.ColorJitter(recipe.jitter, recipe.jitter),
                v2.Normalize([0.5], [0.125]),
                v2.RandomErasing(0.5, (recipe.cutout**2,) * 2, (1, 1)),
            ]
        )

    def __len__(self):
        return len(self.images)

    def __getitem__(self, row):
        return self.transform(self.images[row, None].float() / 8 + 0.5), self.labels[row]


def plain(start, fit, validation, recipe, device, half=None, workers=0):
    """With EMA and a validation pass each epoch, like `fine_tune`, but it saves no checkpoint."""
    network = plain_network(start, fit.allowed.shape[1]).to(device)
    ema = timm.utils.ModelEmaV3(network, recipe.ema)
    decay = WEIGHT_DECAY if recipe.optimiser == "adamw" else 0
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=decay)
    scaler = torch.amp.GradScaler(device.type, enabled=half == torch.float16)
    loader = torch.utils.data.DataLoader(
        Augmented(fit, recipe),
        recipe.batch_size,
        shuffle=True,
        num_workers=workers,
        pin_memory=device.type == "cuda",
    )
    steps = recipe.epochs * len(loader)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: cosine(min(step, steps - 1), steps))
    for _ in range(recipe.epochs):
        network.train()
        for images, labels in loader:
            with torch.autocast(device.type, half, half is not None):
                loss = torch.nn.functional.cross_entropy(
                    network(images.to(device)), labels.to(device), label_smoothing=recipe.label_smoothing
                )
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
            ema.update(network)
        network.eval()
        with torch.no_grad(), torch.autocast(device.type, half, half is not None):
            for images in torch.from_numpy(validation.images).split(recipe.batch_size):
                network(images.to(device).float()[:, None]).cpu()


def ours(start, fit, validation, recipe, device):
    with tempfile.TemporaryDirectory() as folder:
        fine_tune(start, fit, validation, recipe, 0, str(device), Path(folder, "checkpoint"), [recipe.ema])


def timed(run, start, fit, validation, recipe, device, **options):
    """The seconds of one epoch's whole call, and the chips a second of its steps after the first two."""
    steps, marks = len(fit.images) // recipe.batch_size, []

    def mark(*_):
        if device.type == "cuda" and len(marks) + 1 in (WARM_UP_STEPS, steps):
            torch.cuda.synchronize(device)
        marks.append(time.perf_counter())

    with register_optimizer_step_post_hook(mark):
        began = time.perf_counter()
        run(start, fit, validation, recipe, device, **options)
        seconds = time.perf_counter() - began
    assert len(marks) == steps
    rate = (steps - WARM_UP_STEPS) * recipe.batch_size / (marks[-1] - marks[WARM_UP_STEPS - 1])
    return {"seconds": seconds, "chips_per_second": rate}


def precision(device):
    """What `fine_tune` computes in."""
    half = None if os.environ.get("SEAGLINT_PRECISION") == "f32" else half_precision(device)
    return str(half or torch.float32).removeprefix("torch.")


def pictures(chips, labels, size_px):
    classes, numbers = np.unique(labels, return_inverse=True)
    images = np.stack([prepare(chip, size_px) for chip in chips]).astype(np.float16)
    return PreparedChips(images, np.eye(len(classes), dtype=bool)[numbers])


def halves(pictures, count):
    """The first `count`, and the rest."""
    return [
        PreparedChips(pictures.images[rows], pictures.allowed[rows])
        for rows in (slice(count), slice(count, None))
    ]
