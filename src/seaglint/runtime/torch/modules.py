"""timm architectures as torch modules that take one channel and give one embedding."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.modules.module import register_module_module_registration_hook

from seaglint.errors import SeaglintError, UsageError
from seaglint.runtime.backbone import Backbone, Pooling, pooled_layers
from seaglint.runtime.weights import Weights


class Extractor(nn.Module):
    """Prepared images (N, 1, H, W) to embeddings (N, D)."""

    def __init__(self, trunk: Any, pooling: Pooling) -> None:
        super().__init__()
        self.trunk = trunk
        layered = pooling == "layers" and hasattr(trunk, "forward_intermediates")
        self.layers = pooled_layers(len(trunk.feature_info)) if layered else []

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([*self.parts(images)[0].values()], 1)

    def parts(self, images: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The embedding's blocks, and the patch maps."""
        trunk = self.trunk
        if not self.layers:
            final = trunk.forward_features(images)
            pooled, last = trunk.forward_head(final, pre_logits=True), _as_map(trunk, final)
            usable = last is not None and last.shape[1] == pooled.shape[1]
            return {"penultimate": pooled}, {"penultimate": last} if usable else {}
        tokens = isinstance(trunk, timm.models.VisionTransformer) and trunk.cls_token is not None
        options = {"return_prefix_tokens": True} if tokens else {}
        wanted = sorted(set(self.layers))
        final, found = trunk.forward_intermediates(images, indices=wanted, norm=True, **options)
        layers = [found[wanted.index(layer)] for layer in self.layers]
        middle, earlier, last = (layer[0] if tokens else layer for layer in layers)
        blocks = {
            "penultimate": trunk.forward_head(final, pre_logits=True),
            # A slick is a small part of a chip: an average would drown it.
            "strongest": last.amax((2, 3)),
            "shape": earlier.mean((2, 3)),
            # Middle layers keep the texture that the last has learned to ignore.
            "texture": layers[0][1][:, 0] if tokens else middle.mean((2, 3)),
        }
        deepest = "penultimate" if blocks["penultimate"].shape[1] == last.shape[1] else "strongest"
        return blocks, {deepest: last, "shape": earlier, "texture": middle}


class Flattened(nn.Module):
    """An extractor's blocks and then its maps as one tuple, for tracing."""

    def __init__(self, extractor: Extractor) -> None:
        super().__init__()
        self.extractor = extractor

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for group in self.extractor.parts(images) for part in group.values())


def _as_map(trunk: Any, final: Any) -> Any:
    """The last layer as (N, C, h, w), or None where it is no grid of patches."""
    if not isinstance(final, Tensor):
        return None
    if final.ndim == 4:
        return final if final.shape[1] == trunk.num_features else final.permute(0, 3, 1, 2)
    if final.ndim != 3 or final.shape[2] != trunk.num_features:
        return None
    # Summary tokens, of which there are fewer than a row's worth, come before the patches.
    side = math.isqrt(int(final.shape[1]))
    return torch.unflatten(final[:, -side * side :].transpose(1, 2), 2, (side, side))


def find_weights(name: str, size_px: int, weights: str, seed: int) -> Weights:
    """`weights` is `pretrained`, `random` or the path of a safetensors file."""
    _check_name(name)
    if weights == "random":
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return weights_of(_create(name, size_px))
    if weights != "pretrained":
        return Weights.from_file(Path(weights))
    try:
        repository = timm.get_pretrained_cfg(name).hf_hub_id
    except (RuntimeError, AttributeError):
        repository = None
    if not repository:
        raise SeaglintError(
            f"{name}: timm lists no such pretrained weights. Check the tag, or use --weights."
        )
    return Weights.from_hub(repository)


def weights_of(trunk: nn.Module) -> Weights:
    state = {name: value.detach().cpu().contiguous() for name, value in trunk.state_dict().items()}
    return Weights.from_bytes(save(state))


def build(backbone: Backbone) -> Extractor:
    _check_name(backbone.name)
    file = backbone.weights.file()
    trunk, state = _create(backbone.name, backbone.size_px), load_file(file)
    own = trunk.state_dict()
    if all(name in state and state[name].shape == value.shape for name, value in own.items()):
        trunk.load_state_dict({name: state[name] for name in own})
    else:
        try:
            trunk = _from_published(backbone, state)
        except (RuntimeError, KeyError, NotImplementedError, AssertionError) as error:
            raise SeaglintError(
                f"{file}: these are not weights of {backbone.name}. Name their architecture with --backbone."
            ) from error
    extractor = Extractor(trunk, backbone.pooling).eval()
    try:
        with torch.no_grad():
            extractor(torch.zeros(1, 1, backbone.size_px, backbone.size_px))
    except (RuntimeError, AssertionError) as error:
        raise UsageError(
            f"{backbone.name} cannot take images of {backbone.size_px} px. Try another --size."
        ) from error
    return extractor


def _from_published(backbone: Backbone, state: dict[str, Tensor]) -> Any:
    """timm folds the three colour channels into one, and resamples position embeddings."""
    missing: set[str] = set()

    # Without a classifier timm loads leniently: it leaves what the file lacks random, and does not tell.
    def listen(parent: nn.Module, *_: object) -> None:
        hook = parent.register_load_state_dict_post_hook(lambda _, keys: missing.update(keys.missing_keys))  # type: ignore[no-untyped-call]
        hooks.enter_context(hook)

    with ExitStack() as hooks, register_module_module_registration_hook(listen):
        published = {"state_dict": state, "custom_load": False}
        trunk = _create(backbone.name, backbone.size_px, pretrained=True, pretrained_cfg_overlay=published)
    if unset := missing & dict(trunk.named_parameters()).keys():
        raise KeyError(min(unset))
    return trunk


def _check_name(name: str) -> None:
    if not timm.is_model(name):
        raise UsageError(f'"{name}" is not a timm architecture. timm.list_models() names them all.')


def _create(name: str, size_px: int, **options: Any) -> Any:
    options |= {"in_chans": 1, "num_classes": 0}
    try:
        return timm.create_model(name, img_size=size_px, **options)
    except TypeError:  # Convolutional networks take any size, and so no such argument.
        return timm.create_model(name, **options)
