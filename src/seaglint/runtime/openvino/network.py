"""Run a graph in OpenVINO: the CPU path."""

import threading
from contextlib import suppress
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from seaglint.openset.arrays import Embeddings
from seaglint.runtime.backbone import PatchMaps, lay_out
from seaglint.runtime.cores import usable_cores
from seaglint.runtime.openvino.graphs import MAP

IMAGES_PER_STREAM = 32


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoNetwork:
    """One image to each stream, and one stream to each core: that fills the cores best, and no answer
    depends on its batch. The graph is compiled when first used.
    """

    def __init__(self, graph: Any, full_precision: bool = False, cores: int | None = None) -> None:
        self._graph, self._cores = graph, cores or usable_cores()
        self._shapes = {output.any_name: tuple(output.shape)[1:] for output in graph.outputs}
        self.blocks = lay_out({n: shape[0] for n, shape in self._shapes.items() if not n.startswith(MAP)})
        self.precision = "bf16" if not full_precision and has_bf16() else "f32"
        self.batch_size = IMAGES_PER_STREAM * min(self._cores, 16)
        self._queue: Any = None
        self._lock = threading.Lock()

    def __call__(self, images: NDArray[np.float32]) -> Embeddings:
        return np.hstack([*self._run(images, tuple(self.blocks)).values()])

    def with_maps(self, images: NDArray[np.float32]) -> tuple[Embeddings, PatchMaps]:
        outputs = self._run(images, tuple(self._shapes))
        embeddings = np.hstack([outputs.pop(name) for name in self.blocks])
        return embeddings, {name.removeprefix(MAP): one for name, one in outputs.items()}

    def compile_in_background(self) -> None:
        """If that fails, the first use compiles again, and raises the error."""

        def compile_quietly() -> None:
            with suppress(RuntimeError):
                self._run(np.empty(0, np.float32), ())

        threading.Thread(target=compile_quietly).start()

    def _run(self, images: NDArray[np.float32], names: tuple[str, ...]) -> dict[str, NDArray[np.float32]]:
        outputs = {name: np.empty((len(images), *self._shapes[name]), np.float32) for name in names}
        with self._lock:
            if self._queue is None:
                self._queue = self._compile()
            try:
                for image, *rows in zip(images, *outputs.values(), strict=True):
                    self._queue.start_async(image[None], dict(zip(names, rows, strict=True)))
            finally:
                self._queue.wait_all()
        return outputs

    def _compile(self) -> Any:
        settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_PRECISION_HINT": self.precision,
            "INFERENCE_NUM_THREADS": self._cores,
            "NUM_STREAMS": self._cores,
            # Pinned threads would pile onto the same cores when two jobs share a machine.
            "ENABLE_CPU_PINNING": False,
        }
        queue = ov.AsyncInferQueue(ov.Core().compile_model(self._graph, "CPU", settings), 2 * self._cores)
        queue.set_callback(_keep)
        return queue


def _keep(request: Any, rows: dict[str, NDArray[np.float32]]) -> None:
    for name, row in rows.items():
        row[:] = request.get_tensor(name).data[0]
