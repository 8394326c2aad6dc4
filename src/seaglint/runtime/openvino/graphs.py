"""Backbones as OpenVINO graphs, kept on disk so that only a backbone's first use needs torch."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import openvino as ov

from seaglint.errors import SeaglintError
from seaglint.outputs import atomic_files, cache_folder
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone

GRAPH = "network.xml"
MAP = "map of "
"""A graph's outputs are named for the embedding's blocks. Those that start so are patch maps."""
CACHE_BYTES = 4 * 2**30


def float_graph(backbone: Backbone) -> Any:
    return cached(backbone.cache_key, lambda: _convert(backbone))


def cached(name: str, make: Callable[[], Any]) -> Any:
    root = cache_folder() / "compiled"
    folder = root / f"{name}-{ov.__version__.split('-')[0]}"
    if (folder / GRAPH).exists():
        try:
            return ov.Core().read_model(folder / GRAPH)
        except RuntimeError:
            log.warning("%s is damaged, and will be compiled again.", folder)
    graph = make()
    try:
        with atomic_files(folder, last=GRAPH) as scratch:
            ov.save_model(graph, scratch / GRAPH, compress_to_fp16=False)
        _prune(root)
    except (OSError, RuntimeError):
        log.warning(
            "%s cannot be written, so every run compiles. Set SEAGLINT_CACHE to another folder.", root
        )
    return graph


def _convert(backbone: Backbone) -> Any:
    import torch

    from seaglint.runtime.torch.modules import Flattened, build

    log.info("Compiling %s for this CPU, once.", backbone.name)
    extractor, shape = build(backbone), [1, 1, backbone.size_px, backbone.size_px]
    with warnings.catch_warnings(action="ignore"):  # The tracer warns about shapes, which are fixed here.
        try:
            graph = ov.convert_model(
                Flattened(extractor).eval(), example_input=torch.zeros(shape), input=shape
            )
        except Exception as error:
            raise SeaglintError(
                f"{backbone.name} could not be compiled at {backbone.size_px} px ({type(error).__name__}). "
                "Try another --size, or --device torch-cpu."
            ) from error
    blocks, maps = extractor.parts(torch.zeros(shape))
    for output, name in zip(graph.outputs, [*blocks, *(MAP + name for name in maps)], strict=True):
        output.set_names({name})
    return graph


def _prune(root: Path) -> None:
    """Drop the oldest networks beyond the cache's size. Each fine-tuned model adds one."""
    total = 0
    for blob in sorted(root.glob("*/network.bin"), key=lambda path: path.stat().st_mtime, reverse=True):
        if total > CACHE_BYTES:
            blob.with_name(GRAPH).unlink(missing_ok=True)
            blob.unlink()
        else:
            total += blob.stat().st_size
