"""Run a backbone in OpenVINO: the CPU path. Only a backbone's first use needs torch."""

import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from seaglint.errors import SeaglintError
from seaglint.files import atomic_files, cache_folder
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone

GRAPH = "network.xml"
CACHE_BYTES = 4 * 2**30


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoNetwork:
    """One image to each stream: that fills the cores best, and no answer depends on its batch."""

    def __init__(self, backbone: Backbone, full_precision: bool) -> None:
        core = ov.Core()
        self.precision = "bf16" if not full_precision and has_bf16() else "f32"
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": self.precision}
        # Pinned threads would pile onto the same cores when two jobs share a machine.
        compiled = core.compile_model(_graph(core, backbone), "CPU", settings | {"ENABLE_CPU_PINNING": False})
        streams = int(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        self.batch_size = 16 * streams
        self._queue = ov.AsyncInferQueue(compiled, 2 * streams)
        self._queue.set_callback(_keep)
        self._shapes = [tuple(output.shape)[1:] for output in compiled.outputs]
        self._lock = threading.Lock()

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._run(images, self._shapes[:1])[0]

    def with_maps(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return self._run(images, self._shapes)

    def _run(self, images: NDArray[np.float32], shapes: list[tuple[int, ...]]) -> list[NDArray[np.float32]]:
        outputs = [np.empty((len(images), *shape), np.float32) for shape in shapes]
        with self._lock:
            try:
                for image, *rows in zip(images, *outputs, strict=True):
                    self._queue.start_async(image[None], rows)
            finally:
                self._queue.wait_all()
        return outputs


def _keep(request: Any, rows: list[NDArray[np.float32]]) -> None:
    for index, row in enumerate(rows):
        row[:] = request.get_output_tensor(index).data[0]


def _graph(core: Any, backbone: Backbone) -> Any:
    root = cache_folder() / "compiled"
    folder = root / f"{backbone.key}-maps-{ov.__version__.split('-')[0]}"
    if (folder / GRAPH).exists():
        try:
            return core.read_model(folder / GRAPH)
        except RuntimeError:
            log.warning("%s is damaged, and will be compiled again.", folder)
    graph = _convert(backbone)
    try:
        with atomic_files(folder, last=GRAPH) as scratch:
            ov.save_model(graph, scratch / GRAPH, compress_to_fp16=False)
        _prune(root)
    except (OSError, RuntimeError):
        log.warning(
            "%s cannot be written, so every run compiles. Set SEAGLINT_CACHE to another folder.", root
        )
    return graph


def _convert(backbone: Backbone) -> Any:
    import torch

    from seaglint.runtime.modules import WithMaps, build

    log.info("Compiling %s for this CPU, once.", backbone.name)
    module, shape = WithMaps(build(backbone)).eval(), [1, 1, backbone.size_px, backbone.size_px]
    with warnings.catch_warnings(action="ignore"):  # The tracer warns about shapes, which are fixed here.
        try:
            return ov.convert_model(module, example_input=torch.zeros(shape), input=shape)
        except Exception as error:
            raise SeaglintError(
                f"{backbone.name} could not be compiled at {backbone.size_px} px ({type(error).__name__}). "
                "Try another --size, or --device torch-cpu."
            ) from error


def _prune(root: Path) -> None:
    """Drop the oldest networks beyond the cache's size. Each fine-tuned model adds one."""
    total = 0
    for blob in sorted(root.glob("*/network.bin"), key=lambda path: path.stat().st_mtime, reverse=True):
        if total > CACHE_BYTES:
            blob.with_name(GRAPH).unlink(missing_ok=True)
            blob.unlink()
        else:
            total += blob.stat().st_size
