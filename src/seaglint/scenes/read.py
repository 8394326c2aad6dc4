"""From a path to a Scene with its tiles."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike
from seaglint.readers.band import Band
from seaglint.readers.decoding.decoder import Decoder
from seaglint.readers.decoding.nodata import eroded
from seaglint.readers.limits import MAX_AVERAGED_PIXELS
from seaglint.readers.lut import Plane
from seaglint.readers.scene import SceneRef, open_scene
from seaglint.scenes import coastline, radiometry
from seaglint.scenes.land import land_cells
from seaglint.scenes.multilook import Mask, OnStrip, covered, read_power
from seaglint.scenes.options import OSM, SceneOptions
from seaglint.scenes.scene import Scene
from seaglint.scenes.tiling import MIN_SEA_SHARE, lay_tiles
from seaglint.scenes.window import Bounds, NoSea, cells_inside, outside, wanted_bounds

CELLS_A_TILE = 48
LARGEST_CELL_M = 300
OUTLINED_PX_A_TILE, FINEST_OUTLINED_M = 224, 50
FEWEST_PIXELS_A_TILE = 32
_QUICK_LOOK_PIXELS = 10_000_000


def read_scene(
    source: SceneRef | PathLike,
    tile_km: float,
    size_px: int,
    options: SceneOptions | None = None,
    on_strip: OnStrip | None = None,
    bounds: Bounds | None = None,
) -> Scene:
    """Read a Sentinel-1 product or a georeferenced raster, averaged for a model that sees `size_px` a tile.

    `scene.chip(tile)` gives the Chip of any of `scene.tiles`, or of `scene.tile_at(lon, lat)`.
    `on_strip` is shown each strip at full resolution, from top to bottom, on a thread of its own.
    `bounds` are read, with a margin, in place of those of the box or the area.
    """
    options = options or SceneOptions()
    with _opened(source, options) as (band, decoder):
        band = _check_scale(band, tile_km, size_px)
        return _read(band, decoder, tile_km, size_px, options, on_strip, bounds)


def open_band(source: SceneRef | PathLike, options: SceneOptions) -> Band:
    """What is known of a scene before its pixels are read."""
    with _opened(source, options) as (band, _):
        return band


@contextmanager
def _opened(source: SceneRef | PathLike, options: SceneOptions) -> Iterator[tuple[Band, Decoder]]:
    scene = source if isinstance(source, SceneRef) else SceneRef(Path(source))
    try:
        with open_scene(scene, options.read_options) as opened:
            yield opened
    except SeaglintError as error:
        raise type(error)(f"{scene.path}: {error}") from error


def read_image(
    band: Band, decoder: Decoder, rows: range, columns: range, cell: tuple[int, int], on_strip: OnStrip | None
) -> tuple[Band, Plane, Mask, radiometry.Levels]:
    """Average first and calibrate after: the tables are smooth, so the result is the same for less work."""
    power, valid = read_power(band, decoder, rows, columns, on_strip)
    if band.gain is None:
        # Resampling blends an export's rim with the no-data beside it, into a dark line like a slick.
        # Scattered no-data is closed up first, so that it takes no sea with it.
        valid &= eroded(eroded(~eroded(~valid)))
    lines, pixels = (np.array(span) + (span.step - 1) / 2 for span in (rows, columns))
    if band.border_noise:
        radiometry.mask_border_noise(band, power, valid, lines, pixels, band.spacing.at(0)[1] * columns.step)
    band = radiometry.usable_noise(band, power, valid, lines, pixels)
    return band, power, valid, radiometry.calibrate(band, power, valid, lines, pixels, cell)


def plan(
    band: Band, tile_km: float, size_px: int, bounds: Bounds | None
) -> tuple[range, range, tuple[int, int]]:
    """The source's rows and columns to read, stepping by the averaging factor, and a cell's size."""
    tile_m, spacing = tile_km * 1000, band.spacing.at(band.shape[0] / 2)
    bounds = bounds or [(0.0, float(size)) for size in band.shape]
    spans, cell = [], []
    for pixel_m, size, (low, high) in zip(spacing, band.shape, bounds, strict=True):
        ratio = _averaged_pixel_m(tile_km, size_px) / pixel_m
        # A product's own pixels, such as EW's 40 m, have too few looks to go unaveraged.
        factor = min(size, max(2 if band.gain and ratio > 1.25 else 1, round(ratio)))
        cell.append(max(1, round(min(tile_m / CELLS_A_TILE, LARGEST_CELL_M) / (pixel_m * factor))))
        start = max(0, math.floor((low - tile_m / pixel_m) / (factor * cell[-1]))) * factor * cell[-1]
        spans.append(range(start, min(size, math.ceil(high + tile_m / pixel_m)), factor))
    if len(spans[0]) * len(spans[1]) > MAX_AVERAGED_PIXELS:
        raise SeaglintError(
            f"at this tile size it needs over {MAX_AVERAGED_PIXELS:,} pixels in memory. "
            "Scan it in parts, with --bbox."
        )
    return spans[0], spans[1], (cell[0], cell[1])


def _averaged_pixel_m(tile_km: float, size_px: int) -> float:
    """The model's own pixel or, where that is a little too coarse to outline thin slicks, a finer one."""
    own, outlined = tile_km * 1000 / size_px, max(tile_km * 1000 / OUTLINED_PX_A_TILE, FINEST_OUTLINED_M)
    return outlined if outlined < own < 1.5 * outlined else own


def _read(
    band: Band,
    decoder: Decoder,
    tile_km: float,
    size_px: int,
    options: SceneOptions,
    on_strip: OnStrip | None,
    bounds: Bounds | None,
) -> Scene:
    # A small raster is read first: if its sea was blanked, the user needs to hear that as well.
    if band.unusable and math.prod(band.shape) > _QUICK_LOOK_PIXELS:
        raise SeaglintError(band.unusable)
    rows, columns, cell = plan(band, tile_km, size_px, bounds or wanted_bounds(band, options))
    if options.land == OSM:
        coastline.start()
    band, amplitude, valid, levels = read_image(band, decoder, rows, columns, cell, on_strip)

    down, across = rows.step * cell[0], columns.step * cell[1]
    grid = band.grid.rescaled(rows.start, columns.start, down, across)
    spacing = band.spacing.rescaled(rows.start, down, across)
    shape = (len(levels.count), levels.count.shape[1])
    cell_m = spacing.at(shape[0] / 2)
    land, buffer = land_cells(grid, shape, cell_m, options.land, options.land_buffer_km * 1000)
    inside = cells_inside(grid, shape, options)
    room = np.outer(
        *(np.minimum(n, size - np.arange(0, size, n)) for n, size in zip(cell, valid.shape, strict=True))
    )
    sea = covered(levels.count * 2 >= room, levels.count == room) & ~land
    # A sea that is all zeros was blanked, whatever the shape of its coast.
    if np.count_nonzero(levels.sigma0[sea]) < 0.1 * sea.sum():
        sea[:] = False
    scene = Scene(
        band, tile_km, rows, columns, amplitude, valid, cell, grid, spacing, levels, land, buffer, sea, inside
    )
    tiles = lay_tiles(sea, sea & inside, spacing, tile_km, options.overlap)
    if not tiles:
        _explain_no_tiles(scene, options)
    if band.unusable:
        raise SeaglintError(band.unusable)
    return replace(scene, tiles=tuple(tiles))


def _check_scale(band: Band, tile_km: float, size_px: int) -> Band:
    pixel_m, coarsest = max(band.spacing.at(band.shape[0] / 2)), tile_km * 1000 / FEWEST_PIXELS_A_TILE
    if pixel_m > coarsest:
        reason = f"ts {pixel_m:,.0f} m pixels are too coarse for {tile_km:g} km tiles."
        reason = f"{band.unusable} I{reason}" if band.unusable else f"i{reason}"
        return replace(band, unusable=f"{reason} Export it with pixels under {coarsest:,.0f} m.")
    if pixel_m > 2 * (wanted := _averaged_pixel_m(tile_km, size_px)):
        warning = (
            f"The pixels are {pixel_m:.0f} m, and the model's {wanted:.0f} m: thin slicks may be missed."
        )
        return replace(band, warnings=(*band.warnings, warning))
    return band


def _explain_no_tiles(scene: Scene, options: SceneOptions) -> None:
    """Raise, unless there is sea and it is merely too narrow: that is mapped as not analysed."""
    water, sea = (scene.inside & ~scene.land).sum(), (scene.inside & scene.sea).sum()
    also = f" Also, {scene.band.unusable}" if scene.band.unusable else ""
    if not scene.inside.any():
        raise outside(options)
    if not water:
        raise NoSea(f"no sea: it is all land. Lakes count as land; for one, add --land none.{also}")
    if sea < 0.1 * water:
        raise NoSea(
            "no valid sea: its sea pixels are no-data. Terrain correction blanks it by default (in SNAP, "
            f'untick "Mask out areas without elevation"); export it again with the sea kept.{also}'
        )
    tall, wide = (cells * m / 1000 for cells, m in zip(scene.extent, scene.spacing.at(0), strict=True))
    if min(tall, scene.tile_km) * min(wide, scene.tile_km) < (MIN_SEA_SHARE + 0.01) * scene.tile_km**2:
        least = math.ceil(10 * scene.tile_km * math.sqrt(MIN_SEA_SHARE + 0.02)) / 10
        raise SeaglintError(
            f"at {wide:.1f} x {tall:.1f} km it is too small for {scene.tile_km:g} km tiles. "
            f"The smallest size accepted is {least:g} x {least:g} km: export a larger area."
        )
