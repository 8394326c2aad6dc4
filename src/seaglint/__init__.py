"""Seaglint tells what a radar (SAR) image of the sea shows, or answers "unknown"."""

import os
import sys

import lazy_loader

__version__ = "0.4.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)
# Before 2026.5 OpenVINO's reporter ignores its variable. Without the reporter, OpenVINO sends nothing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

# The public names are in __init__.pyi. Lazy, so that predicting on a CPU never pays for importing torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
