"""Seaglint tells what a radar (SAR) image of the sea shows, or answers "unknown"."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", HF_HUB_DISABLE_TELEMETRY="1")

_HOMES: dict[str, str] = {}


def __getattr__(name: str) -> Any:
    # Lazy, so that predicting on a CPU never pays for importing torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'seaglint' has no attribute {name!r}")
    return getattr(import_module(f"seaglint.{_HOMES[name]}"), name)
