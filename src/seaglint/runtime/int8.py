"""A backbone in 8 bits, through NNCF: how it is made and stored, and whether this CPU should run it."""

import hashlib
import json
import platform
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from seaglint.files import atomic_file, cache_folder
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.graphs import cached, float_graph
from seaglint.runtime.on_openvino import OpenVinoNetwork
from seaglint.runtime.weights import Weights

LEAST_SPEED_UP = 1.2
"""Doubtful chips are run again in floating point, which a smaller gain would not repay."""
LEAST_COSINE = 0.99
"""Between this CPU's features of the probe and those of the CPU that made the network."""
TRIAL_ROUNDS = 5


def quantise(backbone: Backbone, images: NDArray[np.float32]) -> Weights:
    """One safetensors file that holds the graph. `images` (N, 1, H, W) set the range of each layer."""
    name = f"{backbone.key}-int8-{hashlib.sha256(images.tobytes()).hexdigest()[:12]}"
    graph = cached(name, lambda: _quantised(backbone, images))
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(graph, Path(folder, "graph.xml"), compress_to_fp16=False)
        parts = {kind: np.fromfile(Path(folder, f"graph.{kind}"), np.uint8) for kind in ("xml", "bin")}
    probe = OpenVinoNetwork(graph, False, cores=1)(_probe(backbone.size_px))
    return Weights.from_bytes(save({**parts, "probe": probe}))


def network_if_better(backbone: Backbone, file: Weights) -> OpenVinoNetwork | None:
    """The int8 network, if it passes a trial on this kind of CPU. The outcome is kept in the cache."""
    parts, core = load_file(file.file()), ov.Core()
    try:
        graph = core.read_model(parts["xml"].tobytes(), ov.Tensor(parts["bin"]))
    except RuntimeError:
        log.warning("This OpenVINO cannot read the model's int8 network. Upgrade it to answer faster.")
        return None
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    identity = ascii((file.sha256, ov.__version__, platform.machine(), processor))
    record = cache_folder() / "trials" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"
    try:
        trial = json.loads(record.read_bytes())
    except (OSError, ValueError):
        trial = _trial(backbone, graph, parts["probe"])
        with suppress(OSError), atomic_file(record) as scratch:
            scratch.write_text(json.dumps(trial))
    better = trial["speed_up"] >= LEAST_SPEED_UP and trial["cosine"] >= LEAST_COSINE
    return OpenVinoNetwork(graph, False) if better else None


def _quantised(backbone: Backbone, images: NDArray[np.float32]) -> Any:
    import nncf

    log.info("Making an int8 network.")
    nncf.disable_logging()
    whole = float_graph(backbone)
    graph = ov.Model([whole.output(0)], whole.get_parameters()).clone()
    return nncf.quantize(
        graph,
        nncf.Dataset([image[None] for image in images]),
        subset_size=len(images),
        model_type=nncf.ModelType.TRANSFORMER,
    )


def _trial(backbone: Backbone, graph: Any, expected: NDArray[np.float32]) -> dict[str, float]:
    probe = _probe(backbone.size_px)
    rivals = [OpenVinoNetwork(one, False, cores=1) for one in (graph, float_graph(backbone))]
    found, seconds = rivals[0](probe), np.empty((TRIAL_ROUNDS, len(rivals)))
    for place in np.ndindex(seconds.shape):
        # Processor time, and the best round: other jobs on the machine must not decide this.
        began = time.process_time()
        rivals[place[1]](probe)
        seconds[place] = time.process_time() - began
    int8, floating = np.maximum(seconds.min(0), 1e-6)
    cosine = np.vdot(found, expected) / (np.linalg.norm(found) * np.linalg.norm(expected))
    return {"speed_up": float(floating / int8), "cosine": float(cosine)}


def _probe(size_px: int) -> NDArray[np.float32]:
    """A fixed image with waves of many lengths."""
    rows, columns = np.indices((size_px, size_px)) / size_px
    return np.asarray(np.sin(200 * rows**2 + 9 * columns) * np.cos(90 * columns**2), np.float32)[None, None]
