"""The segmenter as an OpenVINO graph, so that it needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as op
from safetensors.numpy import load_file

from seaglint.runtime.segmenter.architecture import embed, segment


@dataclass(frozen=True)
class _Value:
    """A node whose arithmetic takes Python's numbers as float32."""

    node: Any

    def __add__(self, other: "_Value | float") -> "_Value":
        return _Value(op.add(self.node, _node(other)))

    def __sub__(self, other: "_Value | float") -> "_Value":
        return _Value(op.subtract(self.node, _node(other)))

    def __mul__(self, other: "_Value | float") -> "_Value":
        return _Value(op.multiply(self.node, _node(other)))

    def __truediv__(self, other: "_Value | float") -> "_Value":
        return _Value(op.divide(self.node, _node(other)))


def _node(value: _Value | float) -> Any:
    return value.node if isinstance(value, _Value) else np.float32(value)


class _Operations:
    def __init__(self, file: Path) -> None:
        self._state = {name: value.astype(np.float32) for name, value in load_file(file).items()}

    def convolve(self, layer: str, x: _Value, stride: int = 1) -> _Value:
        kernel, bias = self._state[f"{layer}.weight"], self._state[f"{layer}.bias"]
        padding = [kernel.shape[2] // 2] * 2
        convolved = op.convolution(x.node, op.constant(kernel), [stride] * 2, padding, padding, [1, 1])
        return _Value(op.add(convolved, op.constant(bias[None, :, None, None])))

    def apply(self, function: str, x: _Value) -> _Value:
        return _Value(getattr(op, function)(x.node))

    def max_pool(self, x: _Value) -> _Value:
        return _Value(op.max_pool(x.node, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0))

    def mean_pool(self, x: _Value, size: int, stride: int) -> _Value:
        padding = [(size - stride) // 2] * 2
        return _Value(op.avg_pool(x.node, [stride] * 2, padding, padding, [size] * 2, exclude_pad=False))

    def enlarge(self, x: _Value, factor: int) -> _Value:
        scales = np.array([factor] * 2, np.float32)
        return _Value(op.interpolate(x.node, scales, "linear_onnx", "scales", axes=[2, 3]))

    def split(self, x: _Value) -> tuple[_Value, _Value]:
        first, second = op.split(x.node, 1, 2).outputs()
        return _Value(first), _Value(second)

    def join(self, *parts: _Value) -> _Value:
        return _Value(op.concat([part.node for part in parts], 1))

    def mean(self, x: _Value) -> _Value:
        return _Value(op.reduce_mean(x.node, [2, 3]))


def outputs(file: Path, sea: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The embedding's blocks and the maps, for `sea` (1, 2, height, width)."""
    blocks, maps = embed(_Operations(file), _Value(sea))
    return {name: one.node for name, one in blocks.items()}, {name: one.node for name, one in maps.items()}


def maps_graph(file: Path) -> Any:
    """The maps alone, for one image of any size."""
    sea = op.parameter([1, 2, -1, -1], np.float32)
    return ov.Model([segment(_Operations(file), _Value(sea))[0].node], [sea])
