"""The outliner's network: a U-Net that never works at full resolution, which is where the time would go."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (16, 32, 48, 64, 64)


def _layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Logits (images, 1, height, width) from the outliner's three channels. Sides are multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_layer(before, after, 4 if before == 3 else 3, 2), _layer(after, after))
            for before, after in pairwise((3, *WIDTHS))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(deep, shallow, 1) for shallow, deep in pairwise(WIDTHS))
        self.up = nn.ModuleList(_layer(width, width) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, images: Tensor) -> Tensor:
        skips = []
        for stage in self.down:
            images = stage(images)
            skips.append(images)
        for skip, narrow, up in reversed(list(zip(skips, self.narrow, self.up, strict=False))):
            images = up(skip + functional.interpolate(narrow(images), scale_factor=2.0))
        return torch.pixel_shuffle(self.head(images), 2)
