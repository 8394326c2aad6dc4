"""Seaglint tells what a radar (SAR) image of the sea shows, or answers "unknown"."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)

if TYPE_CHECKING:
    from seaglint.chips.chip import Chip as Chip
    from seaglint.errors import SeaglintError as SeaglintError
    from seaglint.errors import UsageError as UsageError
    from seaglint.jobs.ablate import ablate as ablate
    from seaglint.jobs.audit import audit as audit
    from seaglint.jobs.chips import cut_chips as cut_chips
    from seaglint.jobs.demo import demo as demo
    from seaglint.jobs.discover import discover as discover
    from seaglint.jobs.evaluate import evaluate as evaluate
    from seaglint.jobs.explain import explain as explain
    from seaglint.jobs.export import export as export
    from seaglint.jobs.info import info as info
    from seaglint.jobs.predict import predict as predict
    from seaglint.jobs.scan import scan as scan
    from seaglint.jobs.simulate import simulate_scenes as simulate_scenes
    from seaglint.jobs.train import train as train
    from seaglint.model.model import Model as Model
    from seaglint.model.store import load as load
    from seaglint.results import Prediction as Prediction
    from seaglint.studies.evaluate import Evaluation as Evaluation

_HOMES = {
    "demo": "jobs.demo",
    "Chip": "chips.chip",
    "Evaluation": "studies.evaluate",
    "Model": "model.model",
    "Prediction": "results",
    "SeaglintError": "errors",
    "UsageError": "errors",
    "ablate": "jobs.ablate",
    "cut_chips": "jobs.chips",
    "audit": "jobs.audit",
    "discover": "jobs.discover",
    "evaluate": "jobs.evaluate",
    "explain": "jobs.explain",
    "export": "jobs.export",
    "info": "jobs.info",
    "load": "model.store",
    "predict": "jobs.predict",
    "scan": "jobs.scan",
    "simulate_scenes": "jobs.simulate",
    "train": "jobs.train",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    # Lazy, so that predicting on a CPU never pays for importing torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'seaglint' has no attribute {name!r}")
    return getattr(import_module(f"seaglint.{_HOMES[name]}"), name)
