"""DINOv2-S (Oquab et al. 2023) written out as an OpenVINO graph, so that the default backbone needs no torch.

It gives what `runtime.torch.modules.Extractor` gives with timm's model.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import openvino.opset13 as op
from numpy.typing import NDArray
from PIL import Image
from safetensors import safe_open

from seaglint.runtime.backbone import Pooling, pooled_layers

WIDTH, DEPTH, HEADS, PATCH_PX, EPSILON = 384, 12, 6, 14, 1e-6
TENSORS = 6 + 14 * DEPTH
Array = NDArray[np.float32]
State = Mapping[str, Array]
Node = Any


def read_state(file: Path) -> State | None:
    """The weights, if they are float32 under timm's names. Others are left to timm, to convert or refuse."""
    with safe_open(file, "numpy") as stored:
        dtypes = {name: stored.get_slice(name).get_dtype() for name in stored.keys()}  # noqa: SIM118
        if len(dtypes) != TENSORS or set(dtypes.values()) != {"F32"} or "blocks.0.ls1.gamma" not in dtypes:
            return None
        state = {name: stored.get_tensor(name) for name in dtypes}
    kernel = state.get("patch_embed.proj.weight", np.empty(0))
    return state if kernel.shape[::2] == (WIDTH, PATCH_PX) else None


def outputs(
    state: State, image: Node, size_px: int, pooling: Pooling
) -> tuple[dict[str, Node], dict[str, Node]]:
    """The embedding's blocks and the patch maps, for `image` (1, 1, size_px, size_px)."""
    side = size_px // PATCH_PX
    tokens, layers = _embed(state, image, side), []
    for number in range(DEPTH):
        tokens = op.add(tokens, _attention(state, f"blocks.{number}", tokens))
        tokens = op.add(tokens, _mlp(state, f"blocks.{number}", tokens))
        layers.append(tokens)
    middle, earlier, last = (
        op.add(op.multiply(_standardise(layers[number]), state["norm.weight"]), state["norm.bias"])
        for number in pooled_layers(DEPTH)
    )

    def patches(layer: Node) -> Node:
        return op.slice(layer, [1], [1 + side**2], [1], [1])

    def as_map(layer: Node) -> Node:
        return op.reshape(op.transpose(patches(layer), [0, 2, 1]), [1, WIDTH, side, side], False)

    blocks, maps = {"penultimate": op.gather(last, 0, 1)}, {"penultimate": as_map(last)}
    if pooling == "layers":
        blocks["strongest"] = op.reduce_max(patches(last), [1])
        blocks["shape"] = op.reduce_mean(patches(earlier), [1])
        blocks["texture"] = op.gather(middle, 0, 1)
        maps |= {"shape": as_map(earlier), "texture": as_map(middle)}
    return blocks, maps


def _embed(state: State, image: Node, side: int) -> Node:
    # A grey image in three channels: their kernels add up.
    kernel = state["patch_embed.proj.weight"].sum(1, keepdims=True)
    grid = op.convolution(image, kernel, [PATCH_PX] * 2, [0, 0], [0, 0], [1, 1])
    patches = op.transpose(op.reshape(grid, [1, WIDTH, side**2], False), [0, 2, 1])
    positions = state["pos_embed"][0]
    patches = op.add(patches, _resampled(positions[1:], side) + state["patch_embed.proj.bias"])
    return op.concat([op.constant(state["cls_token"] + positions[0]), patches], 1)


def _resampled(positions: Array, side: int) -> Array:
    """Antialiased bicubic, as in timm."""
    stored = math.isqrt(len(positions))
    identity = Image.fromarray(np.eye(stored, dtype=np.float32))
    matrix = np.asarray(identity.resize((stored, side), Image.Resampling.BICUBIC))
    grid = matrix @ positions.T.reshape(WIDTH, stored, stored) @ matrix.T
    return np.ascontiguousarray(grid.reshape(WIDTH, -1).T)


def _attention(state: State, block: str, tokens: Node) -> Node:
    weight, bias = _after_norm(state, f"{block}.norm1", f"{block}.attn.qkv")
    inputs, split = _standardise(tokens), [1, -1, HEADS, WIDTH // HEADS]
    query, key, value = (
        op.transpose(op.reshape(_linear(inputs, *layer), split, False), [0, 2, 1, 3])
        for layer in zip(np.split(weight, 3), np.split(bias, 3), strict=True)
    )
    mixed = op.transpose(op.scaled_dot_product_attention(query, key, value), [0, 2, 1, 3])
    mixed = op.reshape(mixed, [1, -1, WIDTH], False)
    return _linear(mixed, *_scaled(state, f"{block}.attn.proj", f"{block}.ls1"))


def _mlp(state: State, block: str, tokens: Node) -> Node:
    hidden = _linear(_standardise(tokens), *_after_norm(state, f"{block}.norm2", f"{block}.mlp.fc1"))
    return _linear(op.gelu(hidden, "erf"), *_scaled(state, f"{block}.mlp.fc2", f"{block}.ls2"))


def _after_norm(state: State, norm: str, layer: str) -> tuple[Array, Array]:
    """A linear layer, with the gain and bias of the norm before it folded in."""
    weight = state[f"{layer}.weight"]
    return weight * state[f"{norm}.weight"], weight @ state[f"{norm}.bias"] + state[f"{layer}.bias"]


def _scaled(state: State, layer: str, scale: str) -> tuple[Array, Array]:
    """A linear layer, with the layer scale after it folded in."""
    gamma = state[f"{scale}.gamma"]
    return state[f"{layer}.weight"] * gamma[:, None], state[f"{layer}.bias"] * gamma


def _linear(inputs: Node, weight: Array, bias: Array) -> Node:
    return op.add(op.matmul(inputs, op.constant(weight, shared_memory=True), False, True), bias[None, None])


def _standardise(tokens: Node) -> Node:
    return op.mvn(tokens, [2], True, EPSILON, "inside_sqrt")
