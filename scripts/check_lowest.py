"""Install the lowest versions that pyproject.toml allows, in a venv of their own, and run tests there.

    python scripts/check_lowest.py [pytest arguments]

It checks the base install. With --torch, the torch extra too, which most tests need for their tiny backbone.
"""

import argparse
import re
import subprocess
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
WITHOUT_TORCH = ("tests/chips", "tests/readers", "tests/tables")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--torch", action="store_true")
    options, tests = parser.parse_known_args()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = project["dependencies"] + (project["optional-dependencies"]["torch"] if options.torch else [])
    lowest = [re.sub(">=", "==", requirement, count=1) for requirement in required]
    with TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True)

        def run(*arguments, cwd=scratch):
            subprocess.run([Path(scratch, "bin/python"), *arguments], cwd=cwd, check=True)

        run(
            "-m", "pip", "install", "--quiet", "--no-compile", ROOT, *lowest, "pytest", "hypothesis", "psutil"
        )
        run("-m", "seaglint", "demo", "--out", "demo")
        run("-m", "pytest", "-q", *(tests or (() if options.torch else WITHOUT_TORCH)), cwd=ROOT)


if __name__ == "__main__":
    main()
