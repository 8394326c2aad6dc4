"""Frozen values to named arrays and a JSON outline, and back. Only types marked `@stored` are ever built."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from safetensors.numpy import load, save

from seaglint.stored import BY_TAG, BY_TYPE

MAX_INFLATED_BYTES = 2**33
_UNUSED_TAGS = ("screen",)
"""Parts of stored models on which no answer depends."""


class UnknownPartError(Exception):
    """A score or type from outside the package, which the program has not imported."""


def pack(root: Mapping[str, Any]) -> bytes:
    """A safetensors file. A value that is reached twice is stored once."""
    arrays: dict[str, NDArray[Any]] = {}
    met: dict[int, str] = {}

    def outline(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype == np.int8:  # Quantised embeddings: most of a model, and half as large deflated.
                # Noisy codes have no repeats worth searching for.
                arrays[path] = _deflate(value.tobytes(), zlib.Z_HUFFMAN_ONLY)
                return {"codes": list(value.shape)}
            arrays[path] = np.ascontiguousarray(value)
            return {"array": path}
        if entry := BY_TYPE.get(type(value)):
            if (first := met.setdefault(id(value), path)) != path:
                return {"same": first}
            parts = {key: getattr(value, name) for name, key in entry.keys.items()}
            return {"type": entry.tag, **outline(parts, path)}
        if isinstance(value, Mapping):
            return {"fields": {name: outline(part, f"{path}/{name}") for name, part in value.items()}}
        if isinstance(value, tuple):
            return [outline(part, f"{path}/{index}") for index, part in enumerate(value)]
        if not (value is None or isinstance(value, str | int | float)):
            raise TypeError(f"{type(value).__name__} cannot be saved with a model. Mark it with @stored.")
        return value

    arrays["outline"] = _deflate(json.dumps(outline(root, "")).encode())
    return save(arrays)


def construct(tag: str, parts: dict[str, Any]) -> Any:
    if tag in _UNUSED_TAGS:
        return None
    if tag not in BY_TAG:
        raise UnknownPartError(tag)
    names = {key: name for name, key in BY_TAG[tag].keys.items()}
    return BY_TAG[tag].kind(**{names[key]: part for key, part in parts.items()})


def unpack(content: bytes, construct: Callable[[str, dict[str, Any]], Any] = construct) -> dict[str, Any]:
    arrays = load(content)
    built: dict[str, Any] = {}

    def build(node: Any, path: str) -> Any:
        if isinstance(node, list):
            return tuple(build(part, f"{path}/{index}") for index, part in enumerate(node))
        if not isinstance(node, dict):
            return node
        if "codes" in node:
            return np.frombuffer(_inflate(arrays[path]), np.int8).reshape(node["codes"])
        if "array" in node:
            return arrays[node["array"]]
        if "same" in node:
            return built[node["same"]]
        parts = {name: build(part, f"{path}/{name}") for name, part in node["fields"].items()}
        built[path] = construct(node["type"], parts) if "type" in node else parts
        return built[path]

    return dict(build(json.loads(_inflate(arrays["outline"])), ""))


def _deflate(content: bytes, strategy: int = zlib.Z_FILTERED) -> NDArray[np.uint8]:
    deflater = zlib.compressobj(strategy=strategy)
    return np.frombuffer(deflater.compress(content) + deflater.flush(), np.uint8)


def _inflate(array: NDArray[np.uint8]) -> bytes:
    return isal_zlib.decompressobj().decompress(array.tobytes(), MAX_INFLATED_BYTES)
