"""`simulate`: scenes and drawn labels to practise the analyst's loop on."""

import json
from datetime import timedelta
from pathlib import Path

from seaglint.filesystem import PathLike
from seaglint.output_folder import OutputFolder
from seaglint.simulate.ais import write_ais
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

DRAWN, AIS = "simulated-drawn.geojson", "simulated-ais.csv"
FAMILIAR: tuple[str, ...] = ("oil", "wind_farms") * 3
WITH_SOMETHING_NEW = ("oil", "sea_ice", "wind_farms", "sea_ice")
LABELLED_SCENES = 3
REPEAT_CYCLE = timedelta(days=12)


def simulate_scenes(out: PathLike, *, seed: int = 0, overwrite: bool = False) -> list[Path]:
    """Write four simulated Sentinel-1 products to practise on, with labels and simulated AIS.

    They are passes over one place, twelve days apart. The labels are a point on each slick and wind farm of
    the first three. The last also holds sea ice.

    Args:
        out: The folder for the files.
        seed: Fixes every random choice.
        overwrite: Whether to replace earlier output.

    Returns:
        The paths of the four products, and last of the labels. The AIS is simulated-ais.csv, beside them.

    Example:
        *scenes, labels = seaglint.simulate_scenes("sea/")
    """
    scenes = {f"simulated-{number + 1}.zip": FAMILIAR for number in range(LABELLED_SCENES)}
    scenes["simulated-new.zip"] = WITH_SOMETHING_NEW
    output = OutputFolder(out, [*scenes, AIS, DRAWN], overwrite)
    with output.writing() as scratch:
        swaths = [Swath(day=Swath.day + number * REPEAT_CYCLE) for number in range(len(scenes))]
        truths = [
            write_scene(scratch / name, kinds, swath=swaths[number], seed=seed * len(scenes) + number)
            for number, (name, kinds) in enumerate(scenes.items())
        ]
        write_ais(scratch / AIS, zip(swaths, truths, strict=True), seed)
        points = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [planted.lon, planted.lat]},
                "properties": {"label": planted.kind, "scene": name},
            }
            for name, truth in zip(scenes, truths[:LABELLED_SCENES], strict=False)
            for planted in truth
        ]
        (scratch / DRAWN).write_text(json.dumps({"type": "FeatureCollection", "features": points}, indent=1))
    return [output.folder / name for name in (*scenes, DRAWN)]
