"""The analysed pixels, as a north-up Cloud Optimized GeoTIFF of 8-bit grey in JPEG blocks.

Grey is the root of amplitude, scaled so that the median sea is 128. That reaches 12 dB above the median,
and keeps fine steps in what is dark.
"""

from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seaglint.findings.maps import MapGrid, Surface
from seaglint.readers.geolocation import Grid

BLOCK_PX = 512
MEDIAN_GREY = 128
_MESH_PX = 128
_LATTICE_PX = 16


def to_grey(amplitude: NDArray[np.float32], median: float) -> NDArray[np.uint8]:
    grey, gain = np.empty(amplitude.shape, np.uint8), MEDIAN_GREY**2 / (median or 1)
    for top in range(0, len(grey), 64):
        rows = np.s_[top : top + 64]
        grey[rows] = np.sqrt(np.clip(amplitude[rows] * gain, 0, 255**2)) + 0.49
    return grey


def nearest_pixels(grid: Grid, extent: tuple[float, float], target: MapGrid) -> NDArray[np.intp]:
    """For each pixel of the map, the flat index of the image's pixel under its centre, or -1 outside it."""
    # Inverting the grid is slow and its result smooth, so it is done on a lattice a step wider than the map.
    down, across = ((np.arange(side // _LATTICE_PX + 3) - 0.5) * _LATTICE_PX for side in target.shape)
    size = target.shape[::-1]
    box = (1, 1, 1 + size[0] / _LATTICE_PX, 1 + size[1] / _LATTICE_PX)
    rows, columns = (
        np.asarray(Image.fromarray(at.astype(np.float32)).resize(size, Image.Resampling.BILINEAR, box))
        for at in grid.locate(*target.lonlat(*np.meshgrid(down, across, indexing="ij")))
    )
    inside = (rows >= 0) & (rows < extent[0]) & (columns >= 0) & (columns < extent[1])
    index = np.full(target.shape, -1, np.intp)
    index[inside] = rows[inside].astype(np.intp) * int(np.ceil(extent[1])) + columns[inside].astype(np.intp)
    return index


def warped(image: NDArray[np.generic], index: NDArray[np.intp]) -> NDArray[np.generic]:
    """An image on the map of `nearest_pixels`, with 0 outside it."""
    return np.append(image.ravel(), image.dtype.type(0))[index]


def encode_pixels(
    grey: NDArray[np.uint8], grid: Grid, pixel_m: float, on: MapGrid, surface: NDArray[np.uint8]
) -> bytes:
    """The file of an image that `grid` places. Its pixels are a whole part of those of the map `on`."""
    import rasterio.shutil
    from rasterio.io import MemoryFile

    factor = max(1, int(np.ceil(on.pixel_m / pixel_m - 0.2)))
    target = on.finer(factor)
    options = {"compress": "jpeg", "quality": 90, "blocksize": BLOCK_PX, "overview_resampling": "average"}
    with MemoryFile() as memory, rasterio.open("", "w+", "MEM", dtype="uint8", **target.profile()) as image:
        image.write(_resampled(grey, grid, target), 1)
        seen = np.where(surface == Surface.NO_DATA, np.uint8(0), np.uint8(255))
        image.write_mask(seen.repeat(factor, 0).repeat(factor, 1))
        image.set_band_description(1, "root of amplitude; the median sea is 128")
        # Unlike writing a COG directly, this releases the interpreter's lock.
        rasterio.shutil.copy(image, memory.name, "COG", **options)
        return bytes(memory.read())


def read_amplitude(path: Path, rows: slice, columns: slice) -> NDArray[np.float32]:
    """A window of the stored pixels, as amplitude on a scale of its own."""
    import rasterio

    with rasterio.open(path, driver="GTiff") as tiff:
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        return np.asarray(tiff.read(1, window=window).astype(np.float32) ** 2)


class JpegBlocks:
    """The file's blocks as they are stored, which a browser decodes. Level 0 is the full resolution."""

    def __init__(self, path: Path) -> None:
        import tifffile

        self._path = path
        with tifffile.TiffFile(path) as tiff:
            pages = [page for page in tiff.pages if isinstance(page, tifffile.TiffPage) and not page.is_mask]
            self._levels = [(p.shape, p.jpegtables or b"", p.dataoffsets, p.databytecounts) for p in pages]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [shape for shape, *_ in self._levels]

    def names(self, level: int) -> list[str]:
        rows, columns = (range(-(-side // BLOCK_PX)) for side in self.shapes[level])
        return [f"{level}/{row}_{column}" for row, column in product(rows, columns)]

    def read(self, name: str) -> bytes:
        """The JPEG of one of `names`. Raises a LookupError or a ValueError for any other name."""
        level = int(name.partition("/")[0])
        (_, tables, offsets, sizes), index = self._levels[level], self.names(level).index(name)
        with self._path.open("rb") as file:
            file.seek(offsets[index])
            # A TIFF keeps the JPEG tables once for all blocks. Each part has two bytes that end or start it.
            return tables[:-2] + file.read(sizes[index])[2:]


def _resampled(grey: NDArray[np.uint8], grid: Grid, target: MapGrid) -> NDArray[np.uint8]:
    """Bilinearly, square by square: within one, the warp is nearly linear."""
    tops, lefts = (np.append(np.arange(0, side, _MESH_PX), side) for side in target.shape)
    rows, columns = grid.locate(*target.lonlat(*np.meshgrid(tops, lefts, indexing="ij")))
    mesh = []
    for i, j in product(range(len(tops) - 1), range(len(lefts) - 1)):
        corners = [i, i + 1, i + 1, i], [j, j, j + 1, j + 1]
        x, y = columns[corners], rows[corners]
        if x.max() > 0 and y.max() > 0 and x.min() < grey.shape[1] and y.min() < len(grey):
            box = int(lefts[j]), int(tops[i]), int(lefts[j + 1]), int(tops[i + 1])
            mesh.append((box, np.column_stack([x, y]).ravel().tolist()))
    size = target.shape[1], target.shape[0]
    return np.asarray(
        Image.fromarray(grey).transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)
    )
