"""Run a backbone in torch: the GPU path, with mixed precision."""

import numpy as np
import torch
from numpy.typing import NDArray

from seaglint.errors import UsageError
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.modules import build


def torch_device(name: str) -> torch.device:
    """The device that `name` asks for. One that is absent is an error, never a silent CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device("cpu" if name == "torch-cpu" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(
            f'--device: "{name}" is not available here. Use auto, cpu, cuda or cuda:N.'
        ) from error
    return device


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that is fast on `device`, if it has one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


class TorchNetwork:
    def __init__(self, backbone: Backbone, device: torch.device, full_precision: bool) -> None:
        self._device = device
        self._module = build(backbone).to(device)
        self._half = None if full_precision else half_precision(device)
        self.precision = {torch.bfloat16: "bf16", torch.float16: "f16", None: "f32"}[self._half]
        self.batch_size = 16 if device.type == "cpu" else 64

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        with torch.inference_mode(), torch.autocast(self._device.type, self._half, self._half is not None):
            batches = torch.split(torch.from_numpy(images), self.batch_size)
            features = [self._module(batch.to(self._device)).float() for batch in batches]
            return torch.cat(features).cpu().numpy()

    def with_maps(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        with torch.inference_mode(), torch.autocast(self._device.type, self._half, self._half is not None):
            outputs = self._module.with_maps(torch.from_numpy(images).to(self._device))
            return [output.float().cpu().numpy() for output in outputs]
