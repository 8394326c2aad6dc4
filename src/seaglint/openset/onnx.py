"""What the heads and scores need to write themselves as ONNX operators. This imports no ONNX library."""

from typing import Any, Protocol

from numpy.typing import ArrayLike

Value = str
"""The name of a tensor in the graph. Scores there are (rows, 1)."""


class Graph(Protocol):
    def __call__(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator, and give its result. Numbers and arrays become constants."""
        ...


def columns(g: Graph, rows: Value, start: int, stop: int) -> Value:
    return g("Slice", rows, [start], [stop], [1])


def unit(g: Graph, rows: Value) -> Value:
    return g("Div", rows, g("Max", g("ReduceL2", rows, axes=[1]), 1e-12))


def logsumexp(g: Graph, logits: Value) -> Value:
    # The standard does not ask the operator to guard against overflow.
    top = g("ReduceMax", logits, axes=[1])
    return g("Add", top, g("ReduceLogSumExp", g("Sub", logits, top), axes=[1]))
