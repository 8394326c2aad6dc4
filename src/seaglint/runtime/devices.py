"""Choose how a backbone runs on this machine."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from seaglint.errors import UsageError
from seaglint.runtime.backbone import Backbone, Network


def open_network(backbone: Backbone, device: str = "auto") -> Network:
    """`device` is `auto`, `cpu` (OpenVINO), `torch-cpu`, or a torch device such as `cuda:1`."""
    precision = os.environ.get("SEAGLINT_PRECISION", "auto")
    if precision not in ("auto", "f32"):
        raise UsageError(f'SEAGLINT_PRECISION is "{precision}". Set it to auto or f32.')
    network: Network
    if device == "cpu" or (device == "auto" and not _has_gpu() and find_spec("openvino")):
        from seaglint.runtime.on_openvino import OpenVinoNetwork

        network = OpenVinoNetwork(backbone, precision == "f32")
    else:
        from seaglint.runtime.on_torch import TorchNetwork, torch_device

        network = TorchNetwork(backbone, torch_device(device), precision == "f32")
    if folder := os.environ.get("SEAGLINT_FEATURE_CACHE"):
        from seaglint.runtime.remember import RememberingNetwork

        return RememberingNetwork(network, Path(folder) / f"{backbone.key}-{network.precision}.sqlite")
    return network


def describe_machine() -> str:
    """What `auto` will use."""
    if _has_gpu():
        import torch

        return f"{torch.cuda.get_device_name()} with torch"
    if not find_spec("openvino"):
        return "the CPU with torch"
    from seaglint.runtime.on_openvino import has_bf16

    return f"the CPU with OpenVINO, in {'bf16' if has_bf16() else 'f32'}"


def _has_gpu() -> bool:
    # Look for the driver first: importing torch only to ask would cost every laptop two seconds.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
