"""Before any chip is cut: each scene's labels, its tile size, and how it is to be read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from seaglint.chips.chip import ReadOptions
from seaglint.cutting.reviews import scan_of
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import PathLike
from seaglint.labels.annotations import Annotation, LabelFile
from seaglint.labels.match_scenes import GivenScene, match_scenes
from seaglint.progress import log
from seaglint.readers.band import Band
from seaglint.readers.find_scenes import SceneRef
from seaglint.readers.vectors.formats import SUFFIXES
from seaglint.scanning.scene_folders import distinct_name
from seaglint.scenes.land import check_land
from seaglint.scenes.options import SceneOptions, check_tile_km
from seaglint.scenes.read import open_band
from seaglint.training.columns import TILE_TOLERANCE

if TYPE_CHECKING:
    from seaglint.model.model import Model

SIZE_PX = 224
"""A chip's side, for when no model says otherwise."""
_FINE_LATTICE = SceneOptions(overlap=0.75)
"""Finds background tiles between shapes that lie close."""


@dataclass(frozen=True)
class SceneOverrides:
    """Options for reading a scene. One that is None, or `auto`, stays as in the scan under review.

    Attributes:
        land: "osm" for OpenStreetMap's coasts, "none", or polygons in a file or a GeoDataFrame.
        land_buffer_km: Sea this near to land is not analysed.
        bbox: Use only this box: west, south, east and north in degrees. It may cross 180°.
    """

    read_options: ReadOptions
    land: Any = None
    land_buffer_km: float | None = None
    bbox: Sequence[float] | None = None

    def applied_to(self, base: SceneOptions) -> SceneOptions:
        read = {name: value for name, value in vars(self.read_options).items() if value not in (None, "auto")}
        given = {name: value for name, value in vars(self).items() if value is not None}
        given["read_options"] = replace(base.read_options, **read)
        if self.bbox is not None:
            given["area"] = None
        return replace(base, **given)


@dataclass(frozen=True)
class LabelledScene:
    source: SceneRef
    name: str
    annotations: Sequence[Annotation]
    tile_km: float
    size_px: int
    options: SceneOptions
    background: Sequence[str]
    """The background classes of the model that scanned it."""


def labelled_scenes(
    refs: Sequence[SceneRef],
    files: Sequence[LabelFile],
    tile_km: float,
    size_px: int | None,
    overrides: SceneOverrides,
) -> tuple[list[LabelledScene], list[str]]:
    """Each scene that has labels, and the problem of each that cannot be opened."""
    scans = {file.file: scan for file in files if (scan := scan_of(file))}
    # A band that cannot be chosen without help was named when the scene was scanned.
    bases = dict.fromkeys([_FINE_LATTICE, *(scan.settings.scene_options() for scan in scans.values())])
    tries = list(map(overrides.applied_to, bases))
    given, problems, taken = [], [], set[str]()
    for ref in refs:
        if ref.path.suffix.lower() in set(SUFFIXES) - {".gpkg"}:
            raise UsageError(f"{ref.path} is not a scene. Put --labels before each file of labels.")
        if isinstance(band := _open(ref, tries), str):
            log.warning("%s", band)
            problems.append(band)
        names = (ref.name, distinct_name(ref.name, str(ref.path.resolve()) + ref.part))
        names = names[::-1] if ref.name.casefold() in taken else names
        taken.add(ref.name.casefold())
        given.append(GivenScene((*names, ref.path.name), None if isinstance(band, str) else band))
    known = {
        position: [given[index] for index in scan.scenes_among(refs)]
        for position, file in enumerate(files)
        if (scan := scans.get(file.file)) and scan.input
    }
    labelled = []
    for ref, scene, annotations in zip(refs, given, match_scenes(files, given, known), strict=True):
        if scene.band is None:
            continue
        if not any(one.label for one in annotations):
            log.warning("%s: no label belongs to it, so it gives no chips.", ref.path)
            continue
        sources = list(dict.fromkeys(one.file for one in annotations))
        base, scanned_px, background = _FINE_LATTICE, SIZE_PX, tuple[str, ...]()
        if scan := next((scans[name] for name in sources[::-1] if name in scans), None):
            base = scan.settings.scene_options()
            scanned_px, background = scan.model.size_px, scan.model.background
            ref = replace(ref, time=ref.time or scan.time)
        options = overrides.applied_to(base if len(sources) == 1 else replace(base, bbox=None, area=None))
        check_land(options.land)
        labelled.append(
            LabelledScene(
                ref, scene.names[0], annotations, tile_km, size_px or scanned_px, options, background
            )
        )
    return labelled, problems


def _open(ref: SceneRef, tries: Sequence[SceneOptions]) -> Band | str:
    """With the first options that work, or else the problem."""
    for options in tries:
        try:
            return open_band(ref, options)
        except UsageError:
            raise
        except SeaglintError as error:
            problem = str(error)
        except OSError as error:
            problem = f"{ref.path}: cannot be read ({error.strerror}). Check the path."
    return problem


def chip_scale(
    model: "Model | PathLike | None", tile_km: float | None, files: Sequence[LabelFile]
) -> tuple[float, int | None]:
    """The chips' side on the ground and, if a model sets it, in pixels."""
    tiles = [one for file in files for one in file.annotations if one.tile_km]
    reviewed = {one.tile_km: one.file for one in tiles if one.tile_km and one.label}
    size_px = None
    if model is not None or (tile_km is None and not tiles):
        from seaglint.model.store.folder import as_model

        loaded = as_model(model)
        tile_km, size_px = loaded.tile_km if tile_km is None else tile_km, loaded.size_px
        if model is None:
            log.info("Chips are %g km wide, as the starter's are; --tile-km changes that.", tile_km)
    tile_km = next(iter(reviewed), tiles[0].tile_km) if tile_km is None and tiles else tile_km
    if tile_km is None:
        raise UsageError("This model does not say how wide its chips are on the ground. Add --tile-km.")
    check_tile_km(tile_km)
    for own_km, file in reviewed.items():
        if not math.isclose(own_km, tile_km, rel_tol=TILE_TOLERANCE):
            raise UsageError(
                f"{file} reviews {own_km:g} km tiles, whose labels may not hold for {tile_km:g} km chips. "
                f"Cut it on its own, with --tile-km {own_km:g}."
            )
    return float(tile_km), size_px
