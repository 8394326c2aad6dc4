"""Frozen values to named arrays and a JSON outline, and back. Only the types listed here are ever built.

Type and field names are part of the model format: renaming one needs a migration.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from seaglint.model.parts import Calibration, TrainingIndex, ViewOutputs
from seaglint.openset.bank import Anchors, Bank
from seaglint.openset.early_exit import Exit, Stage
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import OpenSetHead
from seaglint.openset.kernel import KernelHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import Distance, Mahalanobis, NearestNeighbour, ReactEnergy

_TYPES: dict[str, Any] = {
    "Anchors": Anchors,
    "Bank": Bank,
    "Calibration": Calibration,
    "Distance": Distance,
    "Exit": Exit,
    "Fusion": Fusion,
    "Judge": OpenSetHead,
    "KernelHead": KernelHead,
    "Ledger": TrainingIndex,
    "LinearHead": LinearHead,
    "Mahalanobis": Mahalanobis,
    "NearestNeighbour": NearestNeighbour,
    "Opinion": ViewOutputs,
    "ReactEnergy": ReactEnergy,
    "Stage": Stage,
}
_TAGS = {kind: tag for tag, kind in _TYPES.items()}
MAX_INFLATED_BYTES = 2**33


def pack(root: Mapping[str, Any]) -> bytes:
    """A safetensors file. A value that is reached twice is stored once."""
    arrays: dict[str, NDArray[Any]] = {}
    met: dict[int, str] = {}

    def outline(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype == np.int8:  # Feature codes: most of a model, and half as large deflated.
                arrays[place] = _deflate(value.tobytes())
                return {"codes": list(value.shape)}
            arrays[place] = np.ascontiguousarray(value)
            return {"array": place}
        if type(value) in _TAGS:
            if (first := met.setdefault(id(value), place)) != place:
                return {"same": first}
            parts = {part.name: getattr(value, part.name) for part in fields(value)}
            return {"type": _TAGS[type(value)], **outline(parts, place)}
        if isinstance(value, Mapping):
            return {"fields": {name: outline(part, f"{place}/{name}") for name, part in value.items()}}
        if isinstance(value, tuple):
            return [outline(part, f"{place}/{index}") for index, part in enumerate(value)]
        return value

    arrays["outline"] = _deflate(json.dumps(outline(root, "")).encode())
    return save(arrays)


def construct(tag: str, parts: dict[str, Any]) -> Any:
    return _TYPES[tag](**parts)


def unpack(content: bytes, construct: Callable[[str, dict[str, Any]], Any] = construct) -> dict[str, Any]:
    arrays = load(content)
    built: dict[str, Any] = {}

    def build(node: Any, place: str) -> Any:
        if isinstance(node, list):
            return tuple(build(part, f"{place}/{index}") for index, part in enumerate(node))
        if not isinstance(node, dict):
            return node
        if "codes" in node:
            return np.frombuffer(_inflate(arrays[place]), np.int8).reshape(node["codes"])
        if "array" in node:
            return arrays[node["array"]]
        if "same" in node:
            return built[node["same"]]
        parts = {name: build(part, f"{place}/{name}") for name, part in node["fields"].items()}
        built[place] = construct(node["type"], parts) if "type" in node else parts
        return built[place]

    return dict(build(json.loads(_inflate(arrays["outline"])), ""))


def _deflate(content: bytes) -> NDArray[np.uint8]:
    # Filtered: short matches in noisy codes cost more than they save.
    deflater = zlib.compressobj(strategy=zlib.Z_FILTERED)
    return np.frombuffer(deflater.compress(content) + deflater.flush(), np.uint8)


def _inflate(array: NDArray[np.uint8]) -> bytes:
    return zlib.decompressobj().decompress(array.tobytes(), MAX_INFLATED_BYTES)
