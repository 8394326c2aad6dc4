"""The scenes that a call names: their paths, their names, and what identifies their content."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from seaglint.errors import UsageError
from seaglint.outputs import PathLike
from seaglint.readers.sentinel1.safe import MANIFEST, is_product

_IN_FOLDERS = (".zip", ".tif", ".tiff")
_LONGEST_NAME_BYTES = 180


@dataclass(frozen=True)
class SceneInput:
    path: Path
    """As it was given."""
    shares_name: bool = False

    @property
    def names(self) -> tuple[str, str]:
        """The names that its folder may have, the preferred one first."""
        plain = _name(self.path)
        own = f"{plain}-{hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:8]}"
        return (own, plain) if self.shares_name else (plain, own)


def scene_inputs(scenes: PathLike | Iterable[PathLike]) -> list[SceneInput]:
    """Each scene once, in order. A folder that is no product stands for the scenes in it."""
    given = [scenes] if isinstance(scenes, str | os.PathLike) else list(scenes)
    if not given:
        raise UsageError("No scene was given. Name a Sentinel-1 zip or folder, or a GeoTIFF.")
    paths: dict[Path, Path] = {}
    for path in (found for one in given for found in _expand(Path(one))):
        paths.setdefault(path.resolve(), path)
    # The summaries share the output folder with the scenes; some file systems ignore case.
    taken, inputs = {"scenes.csv", "findings.geojson"}, []
    for path in paths.values():
        inputs.append(SceneInput(path, _name(path).casefold() in taken))
        taken.add(_name(path).casefold())
    return inputs


def _expand(path: Path) -> Iterator[Path]:
    if path.name == MANIFEST and path.is_file():
        yield path.parent
    elif path.is_dir() and not is_product(path):
        children = (child for child in sorted(path.iterdir()) if not child.name.startswith("."))
        found = [c for c in children if (is_product(c) if c.is_dir() else c.suffix.lower() in _IN_FOLDERS)]
        yield from found or [path]
    else:
        yield path


def _name(path: Path) -> str:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    name = re.sub(r"\.safe$", "", whole.name if whole.is_dir() else whole.stem, flags=re.IGNORECASE)
    return name.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(". ") or "scene"
