"""Run a graph in OpenVINO: the CPU path."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from seaglint.runtime.cores import usable_cores
from seaglint.runtime.openvino.graphs import Settings, compile_graph

IMAGES_PER_STREAM = 32


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoNetwork:
    """One image to each stream, and one stream to each core: that fills the cores best, and no answer
    depends on its batch. The graph is compiled when first used, which a plain chip may never ask for.
    """

    def __init__(
        self, compile_with: Callable[[Settings], Any], full_precision: bool, cores: int | None = None
    ) -> None:
        self._compile_with, self._cores = compile_with, cores or usable_cores()
        self.precision = "bf16" if not full_precision and has_bf16() else "f32"
        self.batch_size = IMAGES_PER_STREAM * min(self._cores, 16)
        self._lock = threading.Lock()

    @classmethod
    def of(cls, graph: Any, full_precision: bool = False, cores: int | None = None) -> Self:
        return cls(partial(compile_graph, graph), full_precision, cores)

    @cached_property
    def _queue(self) -> Any:
        settings: Settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_PRECISION_HINT": self.precision,
            "INFERENCE_NUM_THREADS": self._cores,
            "NUM_STREAMS": self._cores,
            # Pinned threads would pile onto the same cores when two jobs share a machine.
            "ENABLE_CPU_PINNING": False,
        }
        queue = ov.AsyncInferQueue(self._compile_with(settings), 2 * self._cores)
        queue.set_callback(_keep)
        return queue

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._run(images, 1)[0]

    def with_maps(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return self._run(images, None)

    def _run(self, images: NDArray[np.float32], wanted: int | None) -> list[NDArray[np.float32]]:
        with self._lock:
            shapes = [tuple(output.shape)[1:] for output in self._queue[0].model_outputs[:wanted]]
            outputs = [np.empty((len(images), *shape), np.float32) for shape in shapes]
            try:
                for image, *rows in zip(images, *outputs, strict=True):
                    self._queue.start_async(image[None], rows)
            finally:
                self._queue.wait_all()
        return outputs


def _keep(request: Any, rows: list[NDArray[np.float32]]) -> None:
    for index, row in enumerate(rows):
        row[:] = request.get_output_tensor(index).data[0]
