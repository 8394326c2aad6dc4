"""A scan with an empty cache, as on a new machine, beside the same scan again. The download is left out."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import seaglint
from benchmarks.common import record
from seaglint.simulate.scene import write_scene


def main():
    os.environ.pop("SEAGLINT_FEATURE_CACHE", None)
    seaglint.load().members[0].backbone.weights.file()
    seconds = {}
    with TemporaryDirectory() as scratch:
        write_scene(scene := Path(scratch, "simulated.zip"), ("oil", "wind_farms"))
        # With no bytecode either, the first run also compiles every module that it imports.
        cold = os.environ | {
            "SEAGLINT_CACHE": f"{scratch}/cache",
            "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode",
        }
        cold.pop("PYTHONDONTWRITEBYTECODE", None)
        for name in ("first", "second"):
            command = [sys.executable, "-m", "seaglint", "scan", scene, "--out", Path(scratch, name)]
            start = time.perf_counter()
            subprocess.run(command, env=cold, check=True, stdout=subprocess.DEVNULL)
            seconds[name] = time.perf_counter() - start
    record("first_scan", {"seconds": seconds, "first_is_longer_by": seconds["first"] - seconds["second"]})


if __name__ == "__main__":
    main()
