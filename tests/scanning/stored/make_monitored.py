"""Store a simulated pass that was monitored from a catalogue, with its messages, leads and a decision."""

import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import seaglint
from seaglint.simulate.ais import write_ais
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path.insert(0, str(here.parents[1] / "fixtures"))
    from local_catalogue import LocalCatalogue, Product

    with tempfile.TemporaryDirectory() as name, closing(LocalCatalogue(name)) as catalogue:
        work, swath = Path(name), Swath(lines=960, pixels=1920)
        planted = write_scene(work / "pass.zip", ["oil", "wind_farms"], swath=swath)
        write_ais(work / "ais.csv", [(swath, planted)])
        catalogue.add(Product.of(work / "pass.zip", work / "cog"))
        asked = {"area": "-31.5,44,-29.5,45.5", "start": "2024-01-01", "catalogue": catalogue.publish().url}
        seaglint.monitor(maps := work / "maps", notify=catalogue.webhook, once=True, land="none", **asked)
        lead = next(seaglint.sources(maps, work / "ais.csv").records())
        seaglint.review(maps, {lead["slick_id"]: f"accept:{lead['mmsi']}"}, reviewer="script")
        for pattern in ("verdicts.sqlite", "sources.csv", "*/result.zip", "*/scan.json", "*/targets.geojson"):
            (file,) = maps.glob(pattern)
            kept = here / "format-3-monitored" / file.relative_to(maps)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, kept)
