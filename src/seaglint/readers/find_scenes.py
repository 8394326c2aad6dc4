"""From what a user gives to the scenes that it holds, without reading their pixels."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import PathLike
from seaglint.progress import log
from seaglint.readers.dates import TIME_FORMAT, day_as_midnight, read_when
from seaglint.readers.decoding.conventions import convention_of
from seaglint.readers.folders import SIDE_FILE, LeftOut, is_product_folder, scene_files_in, side_files_among
from seaglint.readers.formats import picture
from seaglint.readers.formats.cf.data_array import DataArray, is_data_array, split_passes
from seaglint.readers.formats.registry import open_raster, reader_of
from seaglint.readers.formats.side_files import side_files
from seaglint.readers.scene import SceneRef as SceneRef
from seaglint.readers.scene import incidence_file, other_content, scene_parts, time_of
from seaglint.readers.sentinel1.safe import MANIFEST, holds_other_files

Scenes = PathLike | DataArray | Iterable[PathLike | DataArray]
_LONGEST_NAME_BYTES = 180


@dataclass(frozen=True)
class FoundScenes:
    scenes: list[SceneRef]
    left_out: dict[Path, str]
    """The files that are no scenes, each with the reason."""


def find_scenes(
    inputs: Scenes, read_options: ReadOptions = ReadOptions(), time: str | datetime | None = None
) -> FoundScenes:
    """Each scene once, in order. A file that cannot be read is listed too, and fails when it is read.

    `time` is given to the scenes that state none or only its day, or to the only scene whatever it states.
    """
    single = (
        isinstance(inputs, str | os.PathLike) or is_data_array(inputs) or not isinstance(inputs, Iterable)
    )
    given: list[Any] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    if not given:
        raise UsageError("No scene was given. Name a Sentinel-1 zip or folder, or a GeoTIFF.")
    left_out: dict[Path, str] = {}
    found: dict[Path, list[SceneRef]] = {}
    for number, item in enumerate(given, 1):
        if is_data_array(item):
            found[Path(f"array {number}")] = list(_in_memory(item, number, read_options))
        elif not isinstance(item, str | os.PathLike):
            raise UsageError(f"Scene {number} is not a path or an xarray DataArray with coordinates.")
        else:
            for path, scenes in _below(Path(item), read_options, left_out).items():
                found.setdefault(path.resolve(), scenes)
    scenes = [scene for some in found.values() for scene in some]
    # A cross-polarised file that the user names is refused with its own message.
    named = {Path(item) for item in given if isinstance(item, str | os.PathLike)}
    sides = side_files_among({scene.path: None for scene in scenes if scene.files})
    left_out |= {path: why for path, why in sides.items() if why == SIDE_FILE or path not in named}
    scenes = [scene for scene in scenes if scene.path not in left_out or (scene.path in named - sides.keys())]
    for file in (file for scene in scenes for file in (scene.path, *scene.files)):
        left_out.pop(file, None)
    counted = LeftOut()
    for path, reason in left_out.items():
        counted.add(path, reason)
    counted.report()
    return FoundScenes(_dated(scenes, time), left_out)


def scene_at(path: PathLike, part: str = "", time: str | None = None) -> SceneRef:
    """The scene that a scan's record names."""
    scenes = _in_file(Path(path), ReadOptions(), strict=False)
    same = next((scene for scene in scenes if scene.part == part), replace(scenes[0], part=part, time=None))
    return replace(same, time=time or same.time)


def _below(path: Path, read_options: ReadOptions, left_out: dict[Path, str]) -> dict[Path, list[SceneRef]]:
    """The scenes of a file or a product, or of all in a folder."""
    if path.name == MANIFEST and path.is_file():
        path = path.parent
    if not os.path.isdir(path) or is_product_folder(path):  # noqa: PTH112 (never raises)
        return {path: _in_file(path, read_options, strict=False)}
    found = {}
    for file in scene_files_in(path, left_out):
        try:
            found[file] = _in_file(file, read_options, strict=True)
        except _NoScene as reason:
            left_out[file] = str(reason)
    # A VRT that only joins files of this folder would count their sea twice.
    real = {file.resolve() for file in found}
    for file in [file for file in found if file.suffix.lower() == ".vrt"]:
        if any(source.resolve() in real for source in found[file][0].files[1:]):
            del found[file]
            left_out[file] = "a VRT of files that are scanned; name it to scan it"
    return found or {path: [SceneRef(path, _name(path))]}


class _NoScene(Exception):
    """A file in a folder is plainly something else."""


def _in_file(path: Path, read_options: ReadOptions, strict: bool) -> list[SceneRef]:
    whole = SceneRef(path, _name(path), files=(path,) * os.path.isfile(path))  # noqa: PTH113
    with suppress(SeaglintError, OSError):
        reader = reader_of(path)
        if strict and reader is picture.READER:
            raise _NoScene("a picture with no position")
        if strict and holds_other_files(path):
            raise _NoScene("a zip with no Sentinel-1 product; unzip any rasters")
        if reader.probe:
            time, mission, files = reader.probe(path)
            return [replace(whole, time=time, mission=mission, files=files)]
        with open_raster(path, read_options) as raster:
            if strict and other_content(raster, path):
                raise _NoScene(SIDE_FILE if convention_of(path).is_side_file else "no radar backscatter")
            beside = [*raster.files, *side_files(path), *filter(None, [incidence_file(path)])]
            whole = replace(whole, files=tuple(dict.fromkeys([*whole.files, *beside])))
            return [
                replace(
                    whole, name=_part_name(whole.name, part), part=part, time=time_of(raster, index, path)
                )
                for part, index in scene_parts(raster, path, read_options).items()
            ]
    return [whole]


def _in_memory(array: DataArray, number: int, read_options: ReadOptions) -> Iterator[SceneRef]:
    path = Path(f"array {number}")
    passes = split_passes(array)
    distinct = len({time for time, _ in passes}) == len(passes)
    for count, (_, image) in enumerate(passes, 1):
        time, checksum = None, hashlib.sha256(repr(sorted(map(repr, image.attrs.items()))).encode())
        with suppress(SeaglintError), open_raster(image, read_options) as raster:
            time = time_of(raster, 0, Path("/"))
            for channel in raster.channels:
                pixels = channel.read(*(slice(0, size) for size in channel.shape))
                facts = (
                    channel.name,
                    channel.tags,
                    time and day_as_midnight(time),
                    pixels.dtype,
                    pixels.shape,
                )
                checksum.update(repr(facts).encode())
                checksum.update(np.ascontiguousarray(pixels).data)
                checksum.update(channel.locate()[0].vectors.tobytes() if channel.locate else b"")
        name = _part_name(f"array-{number}", "" if len(passes) == 1 else (distinct and time) or str(count))
        yield SceneRef(path, name, time=time, array=image, checksum=checksum.hexdigest())


def _dated(scenes: list[SceneRef], time: str | datetime | None) -> list[SceneRef]:
    undated = [scene for scene in scenes if scene.time is None and (scene.files or scene.checksum)]
    if time is None:
        if undated:
            others = f" and {len(undated) - 1} more" * (len(undated) > 1)
            log.warning("No time was found for %s%s. Give it with --time.", undated[0].path, others)
        return scenes
    given = _given_time(time)
    return [
        replace(scene, time=given) if len(scenes) == 1 or given.startswith(scene.time or "") else scene
        for scene in scenes
    ]


def _given_time(time: str | datetime) -> str:
    try:
        when = read_when(str(time))
    except SeaglintError as error:
        raise UsageError(f"--time: {error}") from error
    # A pass can be at midnight, and then its time is typed out. A datetime at midnight stands for its day.
    if isinstance(time, str) and not when.exact and "00:00" in time:
        with suppress(ValueError):
            typed = datetime.fromisoformat(time.strip())
            return (typed.astimezone(UTC) if typed.tzinfo else typed).strftime(TIME_FORMAT)
    return when.text


def _part_name(name: str, part: str) -> str:
    suffix = re.sub("[-:Z]", "", part).removesuffix("T000000") if part.endswith("Z") else part
    return f"{name}_{suffix}" if part else name


def _name(path: Path) -> str:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    name = whole.name if os.path.isdir(whole) else whole.stem  # noqa: PTH112
    name = re.sub(r"\.(safe|data)$", "", name, flags=re.IGNORECASE)
    return name.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(". ") or "scene"
