"""Choose how a backbone runs on this machine."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from seaglint.errors import UsageError
from seaglint.filesystem import cache_folder
from seaglint.runtime.backbone import DEFAULT_NAMES, Backbone, Network
from seaglint.runtime.embedding_cache import DEFAULT_LIMIT_BYTES, CachedNetwork
from seaglint.runtime.extras import need_torch
from seaglint.runtime.gpu import has_gpu
from seaglint.runtime.weights import DEFAULT_REPOSITORY, Weights


def runs_on(device: str) -> Literal["openvino", "torch-cpu", "gpu"]:
    """`device` is `auto`, `cpu` (OpenVINO), `torch-cpu`, or a torch device such as `cuda:1`."""
    if device == "auto":
        return "gpu" if has_gpu() else "openvino" if find_spec("openvino") else "torch-cpu"
    return "openvino" if device == "cpu" else "torch-cpu" if device == "torch-cpu" else "gpu"


def full_precision() -> bool:
    precision = os.environ.get("SEAGLINT_PRECISION") or "auto"
    if precision not in ("auto", "f32"):
        raise UsageError(f'SEAGLINT_PRECISION is "{precision}". Set it to auto or f32.')
    return precision == "f32"


def open_network(backbone: Backbone, device: str = "auto", training: bool = False) -> Network:
    network: Network
    folder = os.environ.get("SEAGLINT_FEATURE_CACHE")
    # A GPU embeds a chip faster than the cache would find it.
    cached_by_default = training and folder is None and runs_on(device) != "gpu"
    if runs_on(device) == "openvino":
        from seaglint.runtime.openvino.graphs import graph_of
        from seaglint.runtime.openvino.network import OpenVinoNetwork

        network = OpenVinoNetwork(graph_of(backbone), full_precision())
        # With a cache of embeddings, the network may never be needed.
        if not (folder or cached_by_default):
            network.compile_in_background()
    else:
        need_torch(f"--device {device}")
        from seaglint.runtime.torch.network import TorchNetwork, torch_device

        network = TorchNetwork(backbone, torch_device(device), full_precision())
    if folder:
        return CachedNetwork(network, backbone.cache_key, Path(folder))
    if cached_by_default:
        return CachedNetwork(network, backbone.cache_key, cache_folder(), DEFAULT_LIMIT_BYTES)
    return network


def find_weights(name: str, size_px: int, weights: str, seed: int) -> Weights:
    """`weights` is `pretrained`, `random` or the path of a safetensors file."""
    if name in DEFAULT_NAMES and weights != "random":
        return (
            Weights.from_hub(DEFAULT_REPOSITORY)
            if weights == "pretrained"
            else Weights.from_file(Path(weights))
        )
    need_torch(f"The backbone {name}" + " with random weights" * (weights == "random"))
    from seaglint.runtime.torch import modules

    return modules.find_weights(name, size_px, weights, seed)


def describe_machine() -> str:
    """The hardware and library that `--device auto` will use."""
    if has_gpu():
        import torch

        return f"{torch.cuda.get_device_name()} with torch"
    if not find_spec("openvino"):
        return "the CPU with torch"
    from seaglint.runtime.openvino.network import has_bf16

    return f"the CPU with OpenVINO, in {'bf16' if has_bf16() and not full_precision() else 'f32'}"
