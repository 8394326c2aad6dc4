"""Write a study's files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seaglint.tables.write import write_table


def write_files(folder: Path, files: Mapping[str, Any]) -> None:
    """By its name, each is rows of a CSV, a value of JSON, or text."""
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        # A chip's file name need not be valid UTF-8.
        with (folder / name).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if name.endswith(".csv"):
                rows = list(content)
                write_table(file, list(dict.fromkeys(column for row in rows for column in row)), rows)
            else:
                file.write(json.dumps(content, indent=2) + "\n" if name.endswith(".json") else content)
