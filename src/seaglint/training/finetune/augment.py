"""The five augmentations, on a whole batch of prepared images at once."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from seaglint.chips.prepare import NEUTRAL
from seaglint.runtime.torch.network import to_device
from seaglint.training.recipe import Recipe


def augment(images: Tensor, recipe: Recipe, generator: torch.Generator) -> Tensor:
    """Rotation, flips and crop; then jitter; then CutOut. `images` is (N, 1, H, W), on any device.

    The choices are made on the CPU, so they are the same on every device.
    """
    device = images.device

    def uniform(low: float, high: float, columns: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(images), columns, generator=generator)

    if recipe.rotation or recipe.flips or recipe.crop < 1:
        angle = uniform(-math.pi, math.pi) * recipe.rotation
        mirror = torch.where((uniform(0, 1, 2) < 0.5) & recipe.flips, -1.0, 1.0)
        side = uniform(recipe.crop, 1)
        turn = torch.cat([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
        shift = uniform(-1, 1, 2) * (1 - recipe.crop)
        affine = torch.cat([turn * (mirror * side)[:, None], shift[..., None]], 2)
        grid = affine_grid(to_device(affine, device), list(images.shape), align_corners=False)
        # Reflected corners, since black ones look like slicks. Bicubic, since bilinear would blur the
        # speckle of every training image and of no test image.
        images = grid_sample(images, grid, "bicubic", "reflection", align_corners=False)

    # After preparation, whose stretch would undo it.
    contrast, brightness = 1 + uniform(-recipe.jitter, recipe.jitter), uniform(-recipe.jitter, recipe.jitter)
    contrast, brightness = to_device(torch.stack([contrast, brightness]), device)[..., None, None]
    images = images * contrast + brightness

    axis = (torch.arange(images.shape[-1]) + 0.5) / images.shape[-1]
    half = recipe.cutout / 2 * (uniform(0, 1) < 0.5)
    rows, columns = to_device(torch.stack([(axis - uniform(0, 1)).abs() < half for _ in range(2)]), device)
    return images.masked_fill((rows[:, :, None] & columns[:, None])[:, None], NEUTRAL)
