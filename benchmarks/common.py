"""What the benchmarks share: where the data is, and how results are recorded."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from dataclasses import asdict, is_dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("SEAGLINT_SHARED", HERE.parents[1] / "shared"))
CSIRO, MSTAR = SHARED / "data/csiro", SHARED / "data/mstar"
WORK = HERE / "work"


def share_features():
    """Let accuracy benchmarks reuse each other's features. A timed benchmark never calls this."""
    os.environ.setdefault("SEAGLINT_FEATURE_CACHE", str(WORK / "features"))


def bare_seconds(model, count):
    """The time that the starter's backbone, and then its segmenter, take on that many images."""
    (encoder,) = model.encoders()
    for network, backbone in zip(
        (encoder.network, encoder.segmenter), model.members[0].backbone.networks, strict=True
    ):
        images = np.random.default_rng(0).standard_normal((count, *backbone.input_shape), np.float32)
        network(images[:4])
        start = time.perf_counter()
        network(images)
        yield time.perf_counter() - start


def machine():
    from seaglint.runtime.devices import describe_machine

    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {os.cpu_count()} cores; {describe_machine()}"


def commit():
    described = subprocess.run(
        ["git", "rev-parse", "--short", "HEAD"], cwd=HERE, capture_output=True, text=True
    )
    return described.stdout.strip()


def record_parts(name, parts):
    """Measure the `parts` that the command line names, or all of them. The others keep their results."""
    kept = HERE / "results" / f"{name}.json"
    measured = {part: parts[part]() for part in sys.argv[1:] or parts}
    record(name, (json.loads(kept.read_text()) if sys.argv[1:] and kept.exists() else {}) | measured)


def record(name, result):
    """Print a result, and keep it as results/NAME.json, with the machine and the commit that gave it."""
    os.environ.pop("SEAGLINT_PRECISION", None)  # The machine is described by its own precision.
    text = json.dumps(_plain({**result, "machine": machine(), "commit": commit()}), indent=1)
    # One line for each short list or figure.
    text = re.sub(
        r"[\[{][^\[\]{}]*[\]}]", lambda m: " ".join(m[0].split()) if len(m[0]) < 130 else m[0], text
    )
    (HERE / "results").mkdir(exist_ok=True)
    (HERE / "results" / f"{name}.json").write_text(text + "\n")
    print(text)


def _plain(value):
    if is_dataclass(value):
        value = asdict(value)
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, 4) if isinstance(value, float) else value


def headline(evaluation):
    """An evaluation's figures, each as [value, low, high]."""
    metrics = evaluation.metrics
    figures = {name: [metrics[name], *span] for name, span in metrics["intervals"].items() if span}
    return {"chips": len(evaluation.predictions), **figures}
