"""A backbone in 8 bits, through NNCF: how it is made and stored, and whether this CPU should run it."""

import hashlib
import io
import json
import logging
import tempfile
import time
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from seaglint.outputs import atomic_file, cache_folder
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.openvino.graphs import cached, compile_once, float_graph, machine_key
from seaglint.runtime.openvino.network import OpenVinoNetwork
from seaglint.runtime.openvino.rewrite import with_convolutions
from seaglint.runtime.weights import Weights

LEAST_SPEED_UP = 1.2
"""Doubtful chips are run again in floating point, which a smaller gain would not repay."""
LEAST_COSINE = 0.99
"""Between this CPU's features of the probe and those of the CPU that made the network."""
TRIAL_ROUNDS = 5
KEPT_EXACT = ("ScaledDotProductAttention", "ReduceMean", "ReduceMax", "Concat")


def quantise(backbone: Backbone, images: NDArray[np.float32]) -> Weights:
    """One safetensors file that holds the graph. `images` (N, 1, H, W) set the range of each layer."""
    name = f"{backbone.key}-int8-{hashlib.sha256(images.tobytes()).hexdigest()[:12]}"
    graph = cached(name, lambda: _quantised(backbone, images))
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(graph, Path(folder, "graph.xml"), compress_to_fp16=False)
        parts = {kind: np.fromfile(Path(folder, f"graph.{kind}"), np.uint8) for kind in ("xml", "bin")}
    probe = OpenVinoNetwork.of(graph, cores=1)(_probe(backbone.size_px))
    return Weights.from_bytes(save({**parts, "probe": probe}))


def network_if_better(backbone: Backbone, file: Weights) -> OpenVinoNetwork | None:
    """The int8 network, if it passes a trial on this kind of CPU. The outcome is kept in the cache."""
    path, record = file.file(), cache_folder() / "trials" / f"{machine_key(file.sha256)}.json"
    try:
        trial = json.loads(record.read_bytes())
    except (OSError, ValueError):
        try:
            graph = _read(path, False)
        except RuntimeError:
            log.warning("This OpenVINO cannot read the model's int8 network. Upgrade it to answer faster.")
            return None
        trial = _trial(backbone, graph, load_file(path)["probe"])
        with suppress(OSError), atomic_file(record) as scratch:
            scratch.write_text(json.dumps(trial))
    if not (trial["speed_up"] >= LEAST_SPEED_UP and trial["cosine"] >= LEAST_COSINE):
        return None
    name = f"{file.sha256} {trial['convolutions']}"
    return OpenVinoNetwork(partial(compile_once, name, partial(_read, path, trial["convolutions"])), False)


def _read(path: Path, convolutions: bool) -> Any:
    parts = load_file(path)
    graph = ov.Core().read_model(parts["xml"].tobytes(), ov.Tensor(parts["bin"]))
    return with_convolutions(graph) if convolutions else graph


def _quantised(backbone: Backbone, images: NDArray[np.float32]) -> Any:
    log.info("Making an int8 network.")
    # NNCF has torch warn that there is no CUDA, and draws its progress on standard output.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with redirect_stdout(io.StringIO()):
        import nncf

        nncf.disable_logging()
        whole = float_graph(backbone)
        graph = ov.Model([whole.output(0)], whole.get_parameters()).clone()
        layers = [
            node for node in graph.get_ordered_ops() if node.get_type_name() in ("Convolution", "MatMul")
        ]
        transformer = any(node.get_type_name() == "MatMul" for node in layers)
        return nncf.quantize(
            graph,
            nncf.Dataset([image[None] for image in images]),
            subset_size=len(images),
            model_type=nncf.ModelType.TRANSFORMER if transformer else None,
            # The first layer, attention and pooling lose much by rounding, and gain little time.
            ignored_scope=nncf.IgnoredScope(
                names=[layers[0].get_friendly_name()], types=list(KEPT_EXACT), validate=False
            ),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                # Weights of 7 bits: without VNNI, sums of 8-bit products overflow.
                overflow_fix=nncf.OverflowFix.ENABLE,
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=0.5),
            ),
        )


def _trial(backbone: Backbone, graph: Any, expected: NDArray[np.float32]) -> dict[str, float]:
    probe, graphs = _probe(backbone.size_px), (float_graph(backbone), graph, with_convolutions(graph))
    rivals = [OpenVinoNetwork.of(one, cores=1) for one in graphs if one is not None]
    seconds = np.empty((TRIAL_ROUNDS, len(rivals)))
    for place in np.ndindex(seconds.shape):
        # Processor time, and the best round: other jobs on the machine must not decide this.
        began = time.process_time()
        rivals[place[1]](probe)
        seconds[place] = time.process_time() - began
    least = np.maximum(seconds.min(0), 1e-6)
    best = 1 + int(least[1:].argmin())
    found = rivals[best](probe)
    return {
        "speed_up": float(least[0] / least[best]),
        "convolutions": best == 2,
        "cosine": float(np.vdot(found, expected) / (np.linalg.norm(found) * np.linalg.norm(expected))),
    }


def _probe(size_px: int) -> NDArray[np.float32]:
    """A fixed image with waves of many lengths."""
    rows, columns = np.indices((size_px, size_px)) / size_px
    return np.asarray(np.sin(200 * rows**2 + 9 * columns) * np.cos(90 * columns**2), np.float32)[None, None]
