"""A small simulated Sentinel-1 GRD product with planted phenomena, for the demo and the tests."""

import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.simulate.chips import modulation
from seaglint.simulate.fields import Field, noise
from seaglint.simulate.product import Swath, product_xml

KINDS = ("oil", "internal_waves", "eddies", "wind_farms", "rain", "sea_ice")
PATCH_KM = 12
LOOKS = 25
# The sea's VV sigma0 in a moderate wind: incidence in degrees, and dB.
_SEA = ((30, 35, 40, 45), (-12.1, -15.4, -17.9, -19.9))


@dataclass(frozen=True)
class Planted:
    """A phenomenon, and the centre of the square in which it lies."""

    kind: str
    lon: float
    lat: float
    line: int
    pixel: int
    trail: tuple[complex, ...] = ()
    """For oil, the line along it: each point's line, plus i times its pixel."""


def write_scene(
    path: PathLike,
    kinds: Sequence[str] = KINDS,
    *,
    swath: Swath | None = None,
    sea_db: float = 0,
    seed: int = 0,
) -> list[Planted]:
    """Write a product, zipped if `path` ends in .zip and else as a folder, and return what was planted.

    `kinds` are classes or unknown kinds of the simulated chips. `sea_db` brightens or calms the whole sea.
    """
    swath, rng = swath or Swath(), np.random.default_rng(seed)
    lines, pixels = np.arange(swath.lines), np.arange(swath.pixels)
    level_db = (sea_db + np.interp(swath.incidence(pixels), *_SEA)).astype(np.float32)
    gusts = noise(rng, max(swath.lines, swath.pixels), 40)[: swath.lines, : swath.pixels]
    sigma0 = np.exp((level_db + 0.12 * gusts) * np.float32(np.log(10) / 10))
    planted = _plant(sigma0, kinds, swath, rng)
    thermal = np.outer(swath.azimuth_noise(lines), swath.range_noise(pixels)).astype(np.float32)
    power = sigma0 * swath.gain(pixels).astype(np.float32) ** 2 + thermal
    power *= rng.standard_gamma(LOOKS, power.shape, dtype=np.float32) / LOOKS
    numbers = np.clip(np.rint(np.sqrt(power)), 1, 65535).astype(np.uint16)
    # The borders slant, as real ones do.
    border = (8 + 24 * lines / swath.lines)[:, None]
    numbers[(pixels < border) | (pixels > swath.pixels - 40 + border)] = 0
    _write(Path(path), {**product_xml(swath), f"measurement/{swath.stem}.tiff": _tiff(numbers)})
    return planted


def _plant(sigma0: Field, kinds: Sequence[str], swath: Swath, rng: Generator) -> list[Planted]:
    side = round(PATCH_KM * 1000 / swath.spacing_m)
    tops, lefts = (range(side // 2, size - side - side // 4, 2 * side) for size in sigma0.shape)
    places = [(top, left) for top in tops for left in lefts]
    if len(kinds) > len(places):
        raise UsageError(f"The simulated scene has room for {len(places)} phenomena, not {len(kinds)}.")
    fade = np.clip((1 - np.abs(np.linspace(-1, 1, side, dtype=np.float32))) / 0.08, 0, 1)
    planted = []
    for kind, (top, left) in zip(kinds, places, strict=False):
        factor = modulation(kind, rng, side)
        sigma0[top : top + side, left : left + side] *= factor ** np.outer(fade, fade)
        trail = _line_along(np.argwhere(factor < 0.5) @ (1, 1j) + complex(top, left)) if kind == "oil" else ()
        line, pixel = top + side // 2, left + side // 2
        planted.append(Planted(kind, *swath.lonlat(line, pixel), line, pixel, trail))
    return planted


def _line_along(pixels: NDArray[np.complex128]) -> tuple[complex, ...]:
    """The middles of slices across an elongated patch."""
    offsets = pixels - pixels.mean()
    along = (offsets * np.exp(-0.5j * np.angle(np.sum(offsets**2)))).real
    slices = np.rint(10 * (along - along.min()) / np.ptp(along))
    return tuple(complex(pixels[slices == number].mean()) for number in np.unique(slices))


def _tiff(numbers: NDArray[np.uint16]) -> bytes:
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    with MemoryFile() as memory, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        with memory.open("GTiff", numbers.shape[1], numbers.shape[0], 1, dtype="uint16") as tiff:
            tiff.write(numbers, 1)
        return bytes(memory.read())


def _write(path: Path, files: dict[str, bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(f"{path.stem}.SAFE/{name}", content)
        return
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
