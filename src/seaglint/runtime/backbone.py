"""What fixes a network's features: its architecture, input size, pooling and weights."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from seaglint.runtime.weights import Weights

Pooling = Literal["last", "layers"]
"""`last` is timm's penultimate vector. `layers` adds the strongest patch and two earlier layers."""


@dataclass(frozen=True)
class Backbone:
    name: str
    size_px: int
    pooling: Pooling
    weights: Weights

    @property
    def key(self) -> str:
        """The same for any two backbones that give the same features."""
        identity = f"{self.name} {self.size_px} {self.pooling} {self.weights.sha256}"
        return hashlib.sha256(identity.encode()).hexdigest()[:24]


class Network(Protocol):
    """A backbone, ready to run on one device."""

    precision: str
    batch_size: int
    """How many images keep the device busy."""

    def __call__(self, images: NDArray[np.float32], /) -> NDArray[np.float32]:
        """Features (N, D) of prepared images (N, 1, H, W)."""
        ...

    def with_maps(self, images: NDArray[np.float32], /) -> list[NDArray[np.float32]]:
        """The features, then the patch maps (N, C, h, w) that they were pooled from, the deepest first."""
        ...
