"""A member's head, scores and fusion as ONNX operators: what `openset` computes with numpy."""

from typing import assert_never

import numpy as np

from seaglint.model.onnx.graph import Graph, Value
from seaglint.model.parts import Member
from seaglint.openset.arrays import unit
from seaglint.openset.bank import Anchors
from seaglint.openset.fusion import GUARD_FENCE
from seaglint.openset.head import Scorer
from seaglint.openset.kernel import SHARPNESS, KernelHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import (
    KTH_NEIGHBOUR,
    NEIGHBOURS,
    Distance,
    Mahalanobis,
    NearestNeighbour,
    ReactEnergy,
)


def opinion(g: Graph, member: Member, features: Value) -> tuple[Value, Value]:
    """Probabilities (rows, classes) and scores (rows, 1), from features (rows, D)."""
    fusion, logits, terms = member.fusion, _head(g, member.judge.head, features), []
    for name, weight, centre, spread in zip(
        fusion.names, fusion.weights, fusion.centres, fusion.spreads, strict=True
    ):
        scaled = g("Div", g("Sub", _raw(g, name, member, features, logits), centre), spread)
        if name == "texture_guard":
            scaled = g("Min", g("Add", scaled, GUARD_FENCE), 0.0)
        terms.append(g("Mul", scaled, weight))
    sharpened = g("Add", g("Mul", logits, float(fusion.sharpness)), fusion.bias)
    return g("Softmax", sharpened, axis=1), g("Sum", *terms)


def _head(g: Graph, head: KernelHead | LinearHead, features: Value) -> Value:
    if isinstance(head, LinearHead):
        return g("Gemm", _columns(g, features, 0, head.weight.shape[1]), head.weight, head.bias, transB=1)
    likeness = g("MatMul", _unit(g, _standardise(g, head.anchors, features)), head.anchors.directions.T)
    return g("MatMul", g("Exp", g("Mul", g("Sub", likeness, 1.0), SHARPNESS)), head.weight)


def _raw(g: Graph, name: str, member: Member, features: Value, logits: Value) -> Value:
    levels = member.fusion.levels
    if name == "one_vs_rest":
        return g("ReduceMax", g("Div", logits, np.sqrt(levels)), axes=[1])
    if name == "energy":
        return _logsumexp(g, logits)
    if name == "max_softmax":
        ordered = g("TopK", logits, [len(levels)], axis=1)
        return g("Sub", _columns(g, ordered, 0, 1), _logsumexp(g, _columns(g, ordered, 1, len(levels))))
    return _score(g, member.judge.scorers[name], features)


def _score(g: Graph, scorer: Scorer, features: Value) -> Value:
    match scorer:
        case ReactEnergy(head, clip):
            return _logsumexp(g, _head(g, head, g("Min", features, float(clip))))
        case Mahalanobis(whiten, centres):
            points = g("Unsqueeze", g("MatMul", _unit(g, features), whiten), [1])
            distances = g("ReduceL2", g("Sub", points, centres), axes=[2], keepdims=0)
            return g("Neg", g("ReduceMin", distances, axes=[1]))
        case NearestNeighbour(anchors):
            known = unit(anchors.bank.features(anchors.rows[anchors.known]))
            distances = g("Sub", 1.0, g("MatMul", _unit(g, features), known.T))
            nearest = g("TopK", distances, [min(KTH_NEIGHBOUR, len(known))], axis=1, largest=0)
            return g("Neg", g("ReduceMax", nearest, axes=[1]))
        case Distance(anchors, first):
            points = _columns(g, _standardise(g, anchors, features), first, len(anchors.mean))
            known = anchors.known_points[:, first:]
            lengths = g("Add", g("ReduceSumSquare", points, axes=[1]), np.einsum("ij,ij->i", known, known))
            squares = g("Sub", lengths, g("MatMul", points, 2 * known.T))
            nearest = g("TopK", squares, [min(NEIGHBOURS, len(known))], axis=1, largest=0)
            return g("Neg", g("Log", g("ReduceMean", g("Sqrt", g("Max", nearest, 1e-6)), axes=[1])))
        case _:
            assert_never(scorer)


def _columns(g: Graph, rows: Value, start: int, stop: int) -> Value:
    return g("Slice", rows, [start], [stop], [1])


def _standardise(g: Graph, anchors: Anchors, features: Value) -> Value:
    return g("Div", g("Sub", features, anchors.mean), anchors.deviation)


def _unit(g: Graph, rows: Value) -> Value:
    return g("Div", rows, g("Max", g("ReduceL2", rows, axes=[1]), 1e-12))


def _logsumexp(g: Graph, logits: Value) -> Value:
    # The standard does not ask the operator to guard against overflow.
    top = g("ReduceMax", logits, axes=[1])
    return g("Add", top, g("ReduceLogSumExp", g("Sub", logits, top), axes=[1]))
