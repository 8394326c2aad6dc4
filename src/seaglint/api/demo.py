"""`demo`: train, evaluate and scan, all on simulated data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seaglint.api.evaluate import evaluate
from seaglint.api.scan import scan
from seaglint.api.simulate import AIS
from seaglint.api.sources import Sources, sources
from seaglint.api.train import train
from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.output_folder import OutputFolder
from seaglint.progress import log
from seaglint.scanning.scene_result import SceneResult
from seaglint.simulate.ais import write_ais
from seaglint.simulate.chips import BACKGROUND, write_chips
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene
from seaglint.studies.evaluate.study import Evaluation

MARKER = "SIMULATED.txt"
PLANTED = ("oil", "internal_waves", "wind_farms", "sea_ice")
"""The model is not taught sea ice."""
TRAIN_PER_CLASS, TEST_PER_CLASS, TEST_UNKNOWN, COPIES = 24, 8, 20, 200


@dataclass(frozen=True)
class Demo:
    model: Model
    evaluation: Evaluation
    scan: SceneResult
    evaluation_page: Path
    scan_page: Path
    sources: Sources


def demo(
    out: PathLike = "seaglint-demo",
    *,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Demo:
    """Simulate chips, a scene and AIS. Then train, evaluate, scan and look for sources with them.

    Args:
        out: The folder for everything that is written.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.
        settings: Values that replace the recipe's, such as `backbone`, `weights`, `size` (pixels), `views` or
            `epochs`.

    Returns:
        A Demo, with the `model`, its `evaluation`, the `scan`, the `sources`, and the paths `evaluation_page`
        and `scan_page`.

    Example:
        seaglint.demo("seaglint-demo").scan_page
    """
    folder = Path(out)
    output = OutputFolder(folder, [MARKER], overwrite)
    log.info("Simulating chips and a scene in %s.", folder)
    chips, test, scene = folder / "simulated-train", folder / "simulated-test", folder / "simulated-scene.zip"
    with output.writing() as scratch:
        write_chips(scratch / chips.name, TRAIN_PER_CLASS, seed=2 * seed)
        write_chips(scratch / test.name, TEST_PER_CLASS, unknown=TEST_UNKNOWN, seed=2 * seed + 1)
        write_ais(scratch / AIS, [(Swath(), write_scene(scratch / scene.name, PLANTED, seed=seed))], seed)
        (scratch / MARKER).write_text(
            "Every chip, scene and vessel here is simulated. The figures say nothing of real seas.\n"
        )
    values: dict[str, Any] = {
        "copies": COPIES,
        "background": BACKGROUND,
        "tile_km": 12,
        "seed": seed,
    } | settings
    model = train(chips, folder / "model", device=device, overwrite=True, **values)
    evaluation = evaluate(model, test, folder / "evaluation", device=device, overwrite=True)
    (result,) = scan(model, scene, folder / "maps", device=device, overwrite=True)
    if result.folder is None:
        raise SeaglintError(result.problem)
    leads = sources(folder / "maps", folder / AIS)
    return Demo(
        model, evaluation, result, folder / "evaluation/report.html", result.folder / "report.html", leads
    )
