"""Every chip that labelled data lists, with the faults for which training would refuse the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seaglint.chips.class_names import spellings
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.label_table import labelled_rows
from seaglint.labels.labelled import Example, read_labelled
from seaglint.outputs import PathLike
from seaglint.readers.folders import entries
from seaglint.readers.inputs import locate
from seaglint.readers.table import is_table


def list_chips(data: Sequence[PathLike]) -> list[Example]:
    """One Example for each row or file, missing, unlabelled or repeated as it may be."""
    if not data:
        raise UsageError("No labelled data given. Name a folder of class folders, or a table.")
    examples = [example for place in data for example in _listed(Path(place))]
    spelling = spellings(example.label for example in examples)
    return [replace(example, label=spelling[example.label]) for example in examples]


def _listed(place: Path) -> Iterator[Example]:
    if place.is_dir():
        inside = entries(place)
        if sum(path.is_dir() for path in inside) < 2:
            place = next((path for path in inside if is_table(path) and path.stem.lower() == "labels"), place)
    if not (place.is_file() and is_table(place)):
        yield from read_labelled(place)
        return
    number = None
    for number, row in labelled_rows(place):
        name = row["path"] or f"(row {number} has no path)"
        yield Example(name, locate(name, place), row["label"], row.get("group") or None)
    if number is None:
        raise SeaglintError(f"{place}: has a header but no rows. List one chip a row.")
