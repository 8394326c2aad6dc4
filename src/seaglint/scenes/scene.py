"""A scene in memory: averaged to a model's scale, masked, located, and cut into tiles.

Land and tiles are laid out on cells of a few pixels, about 250 m, which is as fine as a coast is known.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import resize
from seaglint.readers.band import Band, Spacing
from seaglint.readers.geolocation import Grid
from seaglint.readers.lut import Plane
from seaglint.scenes.multilook import Mask
from seaglint.scenes.radiometry import Levels
from seaglint.scenes.tiling import Tile, tile_cells

DARK_DB = 3.0
"""Sea nearer to the noise than this cannot show a slick."""


@dataclass(frozen=True)
class Conditions:
    """How well a tile could be seen. A figure is None where the source does not give it."""

    sigma0_db: float | None
    incidence: float | None
    above_noise_db: float | None
    sea_share: float
    too_dark: bool


@dataclass(frozen=True)
class Scene:
    band: Band
    tile_km: float
    rows: range
    columns: range
    """The source's pixels that were read, in steps of the averaging factor."""
    amplitude: Plane
    """The root of sigma0, denoised and free of the incidence trend."""
    valid: Mask
    cell: tuple[int, int]
    """Averaged pixels down and across a cell. Everything below counts in cells."""
    grid: Grid
    spacing: Spacing
    levels: Levels
    land: Mask
    """With its buffer."""
    land_buffer: Mask
    sea: Mask
    """Cells with data and off the land."""
    inside: Mask
    """Cells within the box asked for. A tile sees beyond it, for context."""
    tiles: tuple[Tile, ...] = ()

    @property
    def extent(self) -> tuple[float, float]:
        """The image's height and width in cells, of which the last may be partial."""
        (down, across), rows, columns = self.cell, self.rows, self.columns
        height, width = rows.stop - rows.start, columns.stop - columns.start
        return height / (down * rows.step), width / (across * columns.step)

    def chip(self, tile: Tile) -> Chip:
        """The tile's pixels, with land, no-data and anything beyond the image as not valid."""
        (down, across), (rows, columns) = self.cell, tile.cells
        pixels = np.s_[rows.start * down : rows.stop * down, columns.start * across : columns.stop * across]
        amplitude, valid = self.amplitude[pixels], self.valid[pixels]
        height, width = valid.shape
        if (land := self.land[rows, columns]).any():
            valid = valid & ~land.repeat(down, 0).repeat(across, 1)[:height, :width]
        top, left = (rows.start - tile.top) * down, (columns.start - tile.left) * across
        margins = ((top, tile.height * down - top - height), (left, tile.width * across - left - width))
        if np.any(margins):
            amplitude, valid = np.pad(amplitude, margins), np.pad(valid, margins)
        if abs(np.log(valid.shape[0] / valid.shape[1])) > 0.05:
            amplitude, valid = _squared(amplitude, valid)
        lon, lat = self.grid.lonlat(*tile.centre)
        return Chip(amplitude, valid, self.band.units, float(lon), float(lat))

    def tile_at(self, lon: float, lat: float) -> Tile | None:
        """The tile centred on a position, or None if that is outside the image."""
        row, column = (float(at) for at in self.grid.locate(lon, lat))
        if not (0 <= row <= self.extent[0] and 0 <= column <= self.extent[1]):
            return None
        height, width = tile_cells(self.spacing, row, self.tile_km)
        return Tile(round(row - height / 2), round(column - width / 2), height, width)

    def source_pixel(self, row: float, column: float) -> tuple[float, float]:
        """A position in cells, as the source's line and pixel."""
        return (
            self.rows.start + row * self.cell[0] * self.rows.step,
            self.columns.start + column * self.cell[1] * self.columns.step,
        )

    def tile_id(self, name: str, tile: Tile) -> str:
        """The scene's name, with the source's line and pixel at the tile's centre."""
        return "{}_{:.0f}_{:.0f}".format(name, *self.source_pixel(*tile.centre))

    @cached_property
    def tile_conditions(self) -> dict[Tile, Conditions]:
        return {tile: self.conditions(tile) for tile in self.tiles}

    def conditions(self, tile: Tile) -> Conditions:
        sea = self.sea[tile.cells]
        count, sigma0, noise = (
            plane[tile.cells][sea] for plane in (self.levels.count, self.levels.sigma0, self.levels.noise)
        )
        line, pixel = (np.array([at]) for at in self.source_pixel(*tile.centre))
        known = self.band.calibrated and count.size > 0
        return Conditions(
            _db(sigma0.sum() / count.sum()) if known else None,
            round(float(self.band.incidence.at(line, pixel)[0, 0]), 2) if self.band.incidence else None,
            _db(sigma0.sum() / noise.sum()) if known and self.band.noise else None,
            round(count.size / (tile.height * tile.width), 3),
            # A slick leaves bright sea around it, whereas a calm leaves none.
            known and bool((sigma0 > noise * 10 ** (DARK_DB / 10)).mean() < 0.15),
        )

    def area_km2(self, cells: Mask, top: int = 0) -> float:
        """The area of the set cells of a mask whose first row is row `top`."""
        rows, spacing = top + np.arange(len(cells)) + 0.5, self.spacing
        return float(cells.sum(1) @ np.interp(rows, spacing.rows, spacing.down_m * spacing.across_m)) / 1e6


def _db(power: float) -> float:
    # Denoised power can be negative.
    return round(float(10 * np.log10(max(power, 1e-6))), 2)


def _squared(amplitude: Plane, valid: Mask) -> tuple[Plane, Mask]:
    """Oblong pixels as square ones, on the finer of the two scales."""
    side = max(valid.shape)
    weight = resize(valid.astype(np.float32), side)
    mean = resize(amplitude * valid, side) / np.maximum(weight, 1e-6)
    return mean.astype(np.float32), weight > 0.5
