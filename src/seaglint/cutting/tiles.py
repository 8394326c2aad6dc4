"""Save tiles of a scene, or of a finished scan, as chips."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from seaglint.catalogues.inputs import recorded_scene
from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike, atomic_file
from seaglint.findings.record import ScanRecord
from seaglint.runtime.cores import usable_cores
from seaglint.scenes.land import check_land
from seaglint.scenes.read import read_scene
from seaglint.scenes.scene import Scene
from seaglint.scenes.tile_chips import group_leaders, write_chip
from seaglint.scenes.tiling import Tile


@dataclass(frozen=True)
class SavedChip:
    path: Path
    group: str
    """Shared by chips that overlap, and by no chip of another scene."""
    scene: str
    lon: float
    lat: float
    time: str | None
    tile_km: float


def save_tiles(
    record: ScanRecord, scan_folder: Path, tile_ids: Iterable[str], folder: PathLike
) -> dict[str, SavedChip]:
    """Write these tiles of one scene's finished scan as `folder/<tile_id>.tif`, reading the scene again."""
    if not (wanted := list(dict.fromkeys(tile_ids))):
        return {}
    source, settings, name = recorded_scene(record, scan_folder), record.settings, record.scene
    options = settings.scene_options()
    check_land(options.land)
    scene = read_scene(source, settings.tile_km, record.model.size_px, options)
    tiles = {scene.tile_id(name, tile): tile for tile in scene.tiles}
    if lacking := [tile_id for tile_id in wanted if tile_id not in tiles]:
        raise SeaglintError(f'{scan_folder}: the scene has no tile "{lacking[0]}". Scan it again.')
    saved = save_chips(scene, name, [tiles[tile_id] for tile_id in wanted], Path(folder))
    return dict(zip(wanted, saved, strict=True))


def save_chips(
    scene: Scene, name: str, tiles: Sequence[Tile], folder: Path, ties: Sequence[int | None] = ()
) -> list[SavedChip]:
    """Tiles with an equal number in `ties` share a group, as do those that overlap."""
    ids = [scene.tile_id(name, tile) for tile in tiles]

    def save(number: int, leader: int) -> SavedChip:
        tile, path = tiles[number], folder / f"{ids[number]}.tif"
        with atomic_file(path) as scratch:
            write_chip(scratch, scene, tile)
        lon, lat = map(float, scene.grid.lonlat(*tile.centre))
        return SavedChip(path, ids[leader], name, lon, lat, scene.band.acquired, scene.tile_km)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(save, range(len(tiles)), group_leaders(tiles, ties)))
