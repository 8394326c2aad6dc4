"""From the paths that a user gives to the scenes that they hold, without reading pixels."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.outputs import PathLike
from seaglint.progress import log
from seaglint.readers.dates import read_when
from seaglint.readers.inputs import entries
from seaglint.readers.sentinel1.safe import MANIFEST, is_product

_LONGEST_NAME_BYTES = 180


@dataclass(frozen=True)
class SceneRef:
    """One scene, not yet read."""

    path: Path
    """The file or the product's folder, as it was given."""
    name: str
    """Fit for a folder. Two inputs may give the same name."""
    part: str = ""
    """Which scene of a file that holds several: its time, or else its band."""
    time: str | None = None
    """As 2024-06-01T08:15:00Z."""
    files: tuple[Path, ...] = ()
    """Every file that its pixels, mask or position come from. Empty if it is missing or in memory."""
    array: Any = field(default=None, compare=False, repr=False)
    """The DataArray of a scene in memory, whose `path` is only a name."""
    checksum: str = ""
    """Of `array`, with its coordinates."""


@dataclass(frozen=True)
class FoundScenes:
    scenes: list[SceneRef]
    left_out: dict[Path, str]
    """The files that are no scenes, each with the reason."""


def find_scenes(
    inputs: PathLike | Iterable[PathLike],
    read_options: ReadOptions = ReadOptions(),
    time: str | datetime | None = None,
) -> FoundScenes:
    """Each scene once, in order. A file that cannot be read is listed too, and fails when it is read."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise UsageError("No scene was given. Name a Sentinel-1 zip or folder, or a GeoTIFF.")
    paths: dict[Path, Path] = {}
    left_out: dict[Path, str] = {}
    for path in (found for one in given for found in _expand(Path(one), left_out)):
        paths.setdefault(path.resolve(), path)
    if left_out:
        log.info("Files left out, as no scenes: %d.", len(left_out))
    scenes = [scene_at(path) for path in paths.values()]
    if time is not None:
        try:
            moment = f"{read_when(str(time)).moment:%Y-%m-%dT%H:%M:%SZ}"
        except SeaglintError as error:
            raise UsageError(f"--time: {error}") from error
        scenes = [replace(scene, time=moment) for scene in scenes]
    return FoundScenes(scenes, left_out)


def scene_at(path: PathLike, part: str = "", time: str | None = None) -> SceneRef:
    """The scene that a scan's record names."""
    path = Path(path)
    files = sorted(filter(_is_data, path.rglob("*"))) if path.is_dir() else [path] * path.is_file()
    return SceneRef(path, _name(path), part, time, tuple(files))


def _is_data(file: Path) -> bool:
    return file.suffix.lower() in (".xml", ".tiff", ".tif", ".safe") and not file.name.endswith(".aux.xml")


def _expand(path: Path, left_out: dict[Path, str]) -> Iterator[Path]:
    if path.name == MANIFEST and path.is_file():
        yield path.parent
    elif path.is_dir() and not is_product(path):
        children = entries(path)
        found = [c for c in children if is_product(c) or c.suffix.lower() in (".tif", ".tiff")]
        left_out |= {child: "not a raster" for child in children if child not in found}
        yield from found or [path]
    else:
        yield path


def _name(path: Path) -> str:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    name = re.sub(r"\.safe$", "", whole.name if whole.is_dir() else whole.stem, flags=re.IGNORECASE)
    return name.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(". ") or "scene"
