"""Labelled chips, from folders of class folders and from tables."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from seaglint.chips.class_names import folded, label_key, spellings
from seaglint.errors import SeaglintError, UsageError
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.readers.inputs import IMAGE_SUFFIXES, entries, images_in, locate
from seaglint.readers.table import is_table, read_table

_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_ONE_LABEL = "A chip takes one label, since the model gives one answer: keep the main one"


@dataclass(frozen=True)
class Example:
    """One labelled chip, not yet read."""

    name: str
    """The path as the user gave it."""
    path: Path
    label: str
    group: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)


def read_labelled(data: PathLike | Sequence[PathLike], classes: Collection[str] = ()) -> list[Example]:
    """One Example for each file. Where two of `data` label the same file, the later one wins.

    `classes` are those of a model that the chips are for, which stay apart even if they spell alike.
    """
    places = [Path(item) for item in ([data] if isinstance(data, str | os.PathLike) else data)]
    if not places:
        raise UsageError("No labelled data given. Name a folder of class folders, or a table.")
    real_folder = cache(Path.resolve)
    merged: dict[Path, Example] = {}
    relabelled = 0
    for place in places:
        own: dict[Path, tuple[str, Example]] = {}
        for where, example in _read(place):
            file = real_folder(example.path.parent) / example.path.name
            first_where, first = own.setdefault(file, (where, example))
            if _differ(first.label, example.label, classes):
                raise SeaglintError(
                    f'{where}: "{example.name}" has several labels: "{example.label}" here and '
                    f'"{first.label}" in {first_where}. {_ONE_LABEL}.'
                )
        if not own:
            raise SeaglintError(f"{place}: has no labelled rows. Fill in its label column.")
        for file, (_, example) in own.items():
            earlier = merged.get(file, example)
            relabelled += _differ(earlier.label, example.label, classes)
            merged[file] = replace(example, group=example.group or earlier.group)
    if relabelled:
        log.info("Chips relabelled by later data: %d.", relabelled)
    spelling = spellings((example.label for example in merged.values()), classes)
    return [replace(example, label=spelling[example.label]) for example in merged.values()]


def _differ(one: str, other: str, classes: Collection[str]) -> bool:
    return one != other and len(set(spellings((one, other), classes).values())) > 1


def _read(place: Path) -> Iterator[tuple[str, Example]]:
    if place.is_dir():
        return _folder(place)
    if not place.exists():
        raise SeaglintError(f"{place}: no such folder or table. Check the path.")
    if place.suffix.lower() in IMAGE_SUFFIXES:
        raise SeaglintError(f"{place}: an image has no label. Give a folder of class folders, or a table.")
    return _table(place)


def _folder(folder: Path) -> Iterator[tuple[str, Example]]:
    inside = entries(folder)
    found = {path: list(images_in(path, (folder.resolve(),))) for path in inside if path.is_dir()}
    classes = {path: images for path, images in found.items() if images}
    listing = next((path for path in inside if is_table(path) and path.stem.lower() == "labels"), None)
    if listing and len(classes) < 2:
        log.info("Reading labels from %s.", listing)
        yield from _table(listing)
        return
    if not classes:
        raise SeaglintError(
            f"{folder}: has no class folders with PNG, JPEG or TIFF files. Put each class's chips in a "
            "folder named after it, or give a table with path and label."
        )
    for path, images in classes.items():
        if path.name.lower() in _SPLITS and all(image.parent != path for image in images):
            raise SeaglintError(f'{folder}: "{path.name}" is a split, not a class. Give {path} instead.')
    if listing:
        log.warning("Labels come from the class folders. To use %s and its groups, name it instead.", listing)
    if loose := sum(path.suffix.lower() in IMAGE_SUFFIXES and path not in found for path in inside):
        log.warning("%s: images skipped because they are in no class folder: %d.", folder, loose)
    for path, images in classes.items():
        yield from ((str(path), Example(str(image), image, path.name)) for image in images)


def _table(table: Path) -> Iterator[tuple[str, Example]]:
    first_use: dict[str, str] = {}
    unlabelled = 0
    for number, row in read_table(table, ("path", "label"), ("group",)).rows():
        where = f"{table}, row {number}"
        name, label, group = row.pop("path"), row.pop("label"), row.pop("group", "")
        if not label:
            unlabelled += 1
            continue
        path = locate(name, table)
        if not os.path.isfile(path):  # noqa: PTH113
            typed = " ".join(name.splitlines())
            raise SeaglintError(f'{where}: no file "{typed}". Paths are read from the table\'s own folder.')
        if re.search(r"[;|\r\n]|^[\[({].*,", label):
            raise _several(where, label)
        first_use.setdefault(folded(label), where)
        yield where, Example(name, path, label, group or None, row)
    # These signs also occur in a class name ("rain, heavy", "wind/rain cell"), so the other labels decide.
    keys = set(map(label_key, first_use))
    for label, where in first_use.items():
        classes = [label_key(part) in keys for part in re.split(r"[,+/&]| and ", label)]
        if len(classes) > 1 and (all(classes) or ("," in label and any(classes))):
            raise _several(where, label)
    if unlabelled:
        log.warning("%s: rows skipped because they have no label: %d.", table, unlabelled)


def _several(where: str, label: str) -> SeaglintError:
    return SeaglintError(
        f'{where}: "{" ".join(label.split())}" reads as several labels. {_ONE_LABEL}, '
        "or rename the class if this is one name."
    )
