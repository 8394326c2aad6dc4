"""An int8 graph's linear layers as 1 x 1 convolutions, which give the same sums.

On CPUs with only AVX2, OpenVINO's int8 matrix product is slower than its fp32 one, and its int8 convolution
is faster than both.
"""

from typing import Any

import numpy as np
import openvino.opset13 as op


def with_convolutions(graph: Any) -> Any | None:
    """A rewritten copy of `graph`, or None if it has no int8 linear layer."""
    graph = graph.clone()
    products = [node for node in graph.get_ordered_ops() if _is_int8_linear(node)]
    for product in products:
        rounding, scaled = _inputs(product)
        widened, scale = _inputs(scaled)
        codes, scales = _inputs(widened)[0].data, scale.data
        if not product.get_attributes()["transpose_b"]:
            codes, scales = codes.T, scales.T
        weight = op.multiply(op.convert(_constant(codes), "f32"), _constant(scales))
        # Tokens as a one-row image. With channels last in memory, neither transposition moves anything.
        image = op.transpose(
            op.reshape(rounding.input_value(0), [1, 1, -1, codes.shape[1]], False), [0, 3, 1, 2]
        )
        limits = (op.constant(limit.data.reshape(())) for limit in _inputs(rounding)[1:])
        image = op.fake_quantize(image, *limits, rounding.get_attributes()["levels"])
        image, last = _fused(op.convolution(image, weight, [1, 1], [0, 0], [0, 0], [1, 1]), product)
        tokens = op.reshape(op.transpose(image, [0, 2, 3, 1]), list(last.output(0).shape), False)
        last.output(0).replace(tokens.output(0))
    return graph if products else None


def _fused(image: Any, last: Any) -> tuple[Any, Any]:
    """Take over the steps after `last` that a convolution does for free: a bias, a scale, an activation."""
    channels = last.output(0).shape[-1]
    while len(readers := last.output(0).get_target_inputs()) == 1:
        step = next(iter(readers)).get_node()
        kind, constants = step.get_type_name(), [n for n in _inputs(step) if n.get_type_name() == "Constant"]
        if kind == "Gelu":
            image = op.gelu(image, step.get_attributes()["approximation_mode"])
        elif kind in ("Add", "Multiply") and constants and _is_by_channel(constants[0].data, channels):
            values = _constant(constants[0].data.reshape(1, -1))
            image = op.add(image, values) if kind == "Add" else op.multiply(image, values)
        else:
            break
        last = step
    return image, last


def _is_int8_linear(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
        return False
    rounding, scaled = _inputs(node)
    return bool(
        rounding.get_type_name() == "FakeQuantize"
        and all(n.get_type_name() == "Constant" and n.data.size == 1 for n in _inputs(rounding)[1:])
        and scaled.get_type_name() == "Multiply"
        and [n.get_type_name() for n in _inputs(scaled)] == ["Convert", "Constant"]
        and all(len(value.shape) == 2 for value in scaled.input_values())
        and _inputs(_inputs(scaled)[0])[0].get_type_name() == "Constant"
    )


def _is_by_channel(values: Any, channels: int) -> bool:
    return bool(values.size == channels and values.shape[-1:] == (channels,))


def _inputs(node: Any) -> list[Any]:
    return [value.get_node() for value in node.input_values()]


def _constant(matrix: Any) -> Any:
    return op.constant(np.ascontiguousarray(matrix[:, :, None, None]))
