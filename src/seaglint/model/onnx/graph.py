"""An ONNX graph, written one operator at a time."""

import hashlib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import compose, external_data_helper, helper, numpy_helper

from seaglint.openset.onnx import Value

OPSET, IR_VERSION = 17, 8
"""The first with layer normalisation, so that old runtimes can open the file too."""
MAX_FILE_BYTES = 2 * 10**9
"""Protocol buffers end at 2 GiB. Past this, the weights go in a file of their own."""
PAGE_BYTES = 4096
TYPES = {"float32": onnx.TensorProto.FLOAT, "int64": onnx.TensorProto.INT64}


def data_file(file: Path) -> Path:
    return file.with_name(f"{file.name}.data")


class Graph:
    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "seaglint", [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="seaglint",
            producer_version=version("seaglint"),
        )
        self._graph = self._model.graph
        self._constants: set[Value] = set()

    def __call__(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        name = f"{operator}_{len(self._graph.node)}"
        values = [value if isinstance(value, Value) else self._constant(value) for value in inputs]
        outputs = [name, f"{name}_indices"] if operator == "TopK" else [name]
        self._graph.node.append(helper.make_node(operator, values, outputs, name, **attributes))
        return name

    def input(self, name: str, shape: Sequence[int | str]) -> Value:
        self._graph.input.append(helper.make_tensor_value_info(name, TYPES["float32"], shape))
        return name

    def output(self, name: str, value: Value, kind: str, shape: Sequence[int | str]) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name], name))
        self._graph.output.append(helper.make_tensor_value_info(name, TYPES[kind], shape))

    def include(self, file: Path, value: Value) -> Value:
        """Add the graph in `file`, of one input and one output, and give its result for `value`."""
        prefix = f"network_{len(self._graph.node)}/"
        other = compose.add_prefix_graph(onnx.load(file).graph, prefix, inplace=True)
        self._graph.node.append(helper.make_node("Identity", [value], [other.input[0].name], prefix))
        self._graph.node.extend(other.node)
        self._graph.initializer.extend(other.initializer)
        return str(other.output[0].name)

    def save(self, file: Path, metadata: Mapping[str, str]) -> None:
        helper.set_model_props(self._model, dict(metadata))
        if sum(part.ByteSize() for part in (*self._graph.node, *self._graph.initializer)) > MAX_FILE_BYTES:
            self._move_weights(data_file(file))
        file.write_bytes(self._model.SerializeToString())

    def _move_weights(self, file: Path) -> None:
        # onnx.save would refuse whenever the working folder, which is not where we write, has this name.
        with file.open("wb") as data:
            for tensor in self._graph.initializer:
                # Runtimes need the small tensors, which hold shapes, before they open this file.
                if len(content := tensor.raw_data) >= PAGE_BYTES:
                    external_data_helper.set_external_data(tensor, file.name, data.tell(), len(content))
                    tensor.ClearField("raw_data")
                    data.write(content + bytes(-len(content) % PAGE_BYTES))

    def _constant(self, value: ArrayLike) -> Value:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()
        if (name := f"constant_{digest[:24]}") not in self._constants:
            self._constants.add(name)
            self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name
