"""`export`: a model as an ONNX file, put in place only once it has given the model's answers."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from seaglint.chips.chip import Chip
from seaglint.errors import SetupError, UsageError
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.output_folder import OutputFile
from seaglint.progress import log
from seaglint.runtime.extras import INSTALL_TORCH
from seaglint.simulate.chips import simulate_chip

CHECKED_KINDS = ("plain_sea", "oil", "sea_ice")


def export(
    model: Model | PathLike | None,
    out: PathLike,
    *,
    false_unknown_rate: float | None = None,
    views: int | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a model as an ONNX graph, for programs that do not use Seaglint.

    Args:
        model: A model, the path of its folder, or None for the starter.
        out: The file to write, which ends in .onnx.
        false_unknown_rate: The share of known chips that may be called unknown: 0.01 is 1%. It is fixed in
            the graph. The default is the model's own.
        views: How many views the graph averages. The default is the model's own.
        overwrite: Whether to replace earlier output.

    Returns:
        The paths of the graph, of its description, and of its weights if they are over 2 GB.

    Example:
        seaglint.export("model/", "model.onnx", false_unknown_rate=0.05)
    """
    out, predict_options = Path(out), PredictOptions(false_unknown_rate, views, all_views=True)
    if out.is_dir() or out.suffix.lower() != ".onnx":
        raise UsageError(f"--out {out} must name a file that ends in .onnx, such as model.onnx.")
    if not all(find_spec(name) for name in ("torch", "timm", "onnx", "onnxruntime")):
        raise SetupError(f"Exporting needs torch, timm, onnx and onnxruntime. {INSTALL_TORCH}")
    from seaglint.model.onnx.check import check_onnx
    from seaglint.model.onnx.graph import data_file
    from seaglint.model.onnx.write import description_file, write_onnx

    files = [out, description_file(out), data_file(out)]
    output = OutputFile(out, overwrite, side_files=[file.name for file in files[1:]])
    model = as_model(model)
    views, threshold = model.views(predict_options), model.threshold(predict_options)
    with output.writing() as scratch:
        write_onnx(model, views, threshold, scratch / out.name)
        log.info("Checking the graph against the model, in ONNX Runtime.")
        check_onnx(scratch / out.name, model, views, threshold, _simulated_chips())
        return [file for file in files if (scratch / file.name).exists()]


def _simulated_chips() -> list[Chip]:
    rng = np.random.default_rng(0)
    images = [simulate_chip(kind, rng) for kind in CHECKED_KINDS]
    return [Chip(image, np.ones(image.shape, bool)) for image in images]
