"""Choose how a backbone runs on this machine."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from seaglint.errors import UsageError
from seaglint.runtime.backbone import Backbone, Network
from seaglint.runtime.weights import Weights


def runs_on(device: str) -> Literal["openvino", "torch-cpu", "gpu"]:
    """`device` is `auto`, `cpu` (OpenVINO), `torch-cpu`, or a torch device such as `cuda:1`."""
    if device == "auto":
        return "gpu" if _has_gpu() else "openvino" if find_spec("openvino") else "torch-cpu"
    return "openvino" if device == "cpu" else "torch-cpu" if device == "torch-cpu" else "gpu"


def full_precision() -> bool:
    precision = os.environ.get("SEAGLINT_PRECISION", "auto")
    if precision not in ("auto", "f32"):
        raise UsageError(f'SEAGLINT_PRECISION is "{precision}". Set it to auto or f32.')
    return precision == "f32"


def open_network(backbone: Backbone, device: str = "auto", training: bool = False) -> Network:
    if runs_on(device) == "openvino":
        from seaglint.runtime.openvino.graphs import float_graph
        from seaglint.runtime.openvino.network import OpenVinoNetwork

        return _cached(OpenVinoNetwork(float_graph(backbone), full_precision()), backbone.cache_key, training)
    from seaglint.runtime.torch.network import TorchNetwork, torch_device

    return _cached(
        TorchNetwork(backbone, torch_device(device), full_precision()), backbone.cache_key, training
    )


def find_weights(name: str, size_px: int, weights: str, seed: int) -> Weights:
    """`weights` is `pretrained`, `random` or the path of a safetensors file."""
    from seaglint.runtime.torch import modules

    return modules.find_weights(name, size_px, weights, seed)


def _cached(network: Network, key: str, training: bool) -> Network:
    if folder := os.environ.get("SEAGLINT_FEATURE_CACHE"):
        from seaglint.runtime.embedding_cache import CachedNetwork

        return CachedNetwork(network, Path(folder) / f"{key}-{network.precision}.sqlite")
    return network


def describe_machine() -> str:
    """What `auto` will use."""
    if _has_gpu():
        import torch

        return f"{torch.cuda.get_device_name()} with torch"
    if not find_spec("openvino"):
        return "the CPU with torch"
    from seaglint.runtime.openvino.network import has_bf16

    return f"the CPU with OpenVINO, in {'bf16' if has_bf16() else 'f32'}"


def _has_gpu() -> bool:
    # Look for the driver first: importing torch only to ask would cost every laptop two seconds.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
