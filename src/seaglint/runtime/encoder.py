"""From chips to one network's embeddings. Training, calibration and prediction all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import Method, Prepared, prepare
from seaglint.chips.views import views as make_views
from seaglint.runtime.backbone import Backbone, Network
from seaglint.runtime.devices import open_network, runs_on


class Encoder(Protocol):
    @property
    def network(self) -> Network: ...

    @property
    def size_px(self) -> int: ...

    def preprocess(self, chip: Chip, /) -> Any:
        """What is kept of a chip until it is answered. This runs in the threads that read files."""
        ...

    def __call__(self, inputs: Sequence[Any], views: Sequence[int], /) -> NDArray[np.float32]:
        """Embeddings (chips, views, dimensions)."""
        ...


@dataclass(frozen=True)
class HostEncoder:
    """Prepares chips and makes their views on the CPU."""

    network: Network
    size_px: int
    turn: bool
    method: Method

    def preprocess(self, chip: Chip) -> Prepared:
        return prepare(chip, self.size_px, self.method)

    def __call__(self, inputs: Sequence[Prepared], views: Sequence[int]) -> NDArray[np.float32]:
        step, parts = max(1, self.network.batch_size // len(views)), []
        for start in range(0, len(inputs), step):
            stacks = [make_views(one, views, self.turn) for one in inputs[start : start + step]]
            parts.append(self.network(np.concatenate(stacks)[:, None]))
        return np.concatenate(parts).reshape(len(inputs), len(views), -1)


def open_encoder(backbone: Backbone, turn: bool, device: str, training: bool = False) -> Encoder:
    """In `training`, embeddings are cached by default."""
    network = open_network(backbone, device, training)
    if runs_on(device) == "gpu":
        from seaglint.runtime.torch.encoder import DeviceEncoder
        from seaglint.runtime.torch.network import TorchNetwork

        if isinstance(network, TorchNetwork):
            return DeviceEncoder(network, backbone.size_px, turn, backbone.preparation)
    return HostEncoder(network, backbone.size_px, turn, backbone.preparation)
