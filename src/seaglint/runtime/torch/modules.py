"""timm architectures as torch modules that take one channel and give one feature vector."""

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
from seaglint.runtime.backbone import Backbone, Pooling
from seaglint.runtime.weights import Weights

TEXTURE_DEPTH, SHAPE_DEPTH = 0.55, 0.75
"""Where in the network the two earlier layers lie: blocks 7 and 9 of a 12-block transformer."""


class Extractor(nn.Module):
    """Prepared images (N, 1, H, W) to features (N, D).

    With `layers` pooling the features are, in order: the penultimate vector, the last layer's strongest
    patch, the mean of an earlier layer, and the summary of a middle layer.
    """

    def __init__(self, trunk: Any, pooling: Pooling) -> None:
        super().__init__()
        self.trunk = trunk
        self.layers: list[int] = []
        if pooling == "layers" and hasattr(trunk, "forward_intermediates"):
            last = len(trunk.feature_info) - 1
            self.layers = [int(TEXTURE_DEPTH * last), int(SHAPE_DEPTH * last), last]

    def forward(self, images: Tensor) -> Tensor:
        return self.with_maps(images)[0]

    def with_maps(self, images: Tensor) -> tuple[Tensor, ...]:
        """The features, then the patch maps (N, C, h, w) that they were pooled from, the deepest first."""
        trunk = self.trunk
        if not self.layers:
            final = trunk.forward_features(images)
            return trunk.forward_head(final, pre_logits=True), *_as_map(trunk, final)
        tokens = isinstance(trunk, timm.models.VisionTransformer) and trunk.cls_token is not None
        options = {"return_prefix_tokens": True} if tokens else {}
        wanted = sorted(set(self.layers))
        final, found = trunk.forward_intermediates(images, indices=wanted, norm=True, **options)
        middle, earlier, last = (found[wanted.index(layer)] for layer in self.layers)
        # Middle layers keep the texture that the last has learned to ignore.
        texture = middle[1][:, 0] if tokens else middle.mean((2, 3))
        maps = [layer[0] if tokens else layer for layer in (last, earlier, middle)]
        shape = maps[1].mean((2, 3))
        # A slick is a small part of a chip: an average would drown it.
        strongest = maps[0].amax((2, 3))
        return torch.cat([trunk.forward_head(final, pre_logits=True), strongest, shape, texture], 1), *maps


class WithMaps(nn.Module):
    """An extractor with its maps as further outputs, so that one compiled graph also serves heat maps."""

    def __init__(self, extractor: Extractor) -> None:
        super().__init__()
        self.extractor = extractor

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.extractor.with_maps(images)


def _as_map(trunk: Any, final: Any) -> tuple[Tensor, ...]:
    """The last layer as (N, C, h, w), or nothing where it is no grid of patches."""
    if not isinstance(final, Tensor):
        return ()
    if final.ndim == 4:
        return (final if final.shape[1] == trunk.num_features else final.permute(0, 3, 1, 2),)
    if final.ndim != 3 or final.shape[2] != trunk.num_features:
        return ()
    # Summary tokens, of which there are fewer than a row's worth, come before the patches.
    side = math.isqrt(int(final.shape[1]))
    return (torch.unflatten(final[:, -side * side :].transpose(1, 2), 2, (side, side)),)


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
