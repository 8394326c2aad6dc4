"""Sentinel-1 GRD products: find the co-polarised band, or say why the product cannot be scanned."""

import re
import struct
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.band import Band, Spacing, has_border_noise
from seaglint.readers.formats.gdal import channels_of
from seaglint.readers.formats.gdal_offline import open_dataset
from seaglint.readers.formats.raw_strips import Inflater, by_rows
from seaglint.readers.limits import MAX_ANNOTATIONS
from seaglint.readers.lut import LookupTable, Noise
from seaglint.readers.raster import Channel, Raster, Reader
from seaglint.readers.sentinel1 import annotation
from seaglint.readers.sentinel1.annotation import Annotation, Manifest
from seaglint.readers.sentinel1.safe import MANIFEST, Product, is_product, open_product
from seaglint.readers.zips import zip_entries

CO_POLARISED = ("VV", "HH")
AGAIN = "Download the whole product again."
_ANNOTATION = re.compile(r"annotation/[^/]+\.xml")


class ProductXml(Protocol):
    """A product's XML files, by their paths within it."""

    @property
    def sizes(self) -> Mapping[str, int]: ...

    def read(self, name: str, /) -> bytes: ...


@contextmanager
def _open(path: Path, read_options: ReadOptions) -> Iterator[Raster]:
    product = open_product(path)
    with ExitStack() as stack:
        yield product_raster(product, read_options, partial(_measurement, product, stack))


def product_raster(
    product: ProductXml, read_options: ReadOptions, measurement: Callable[[str, Annotation], Channel]
) -> Raster:
    """`measurement` opens the band of a stem."""
    manifest = Manifest()
    if MANIFEST in product.sizes:
        manifest = annotation.parse_manifest(product.read(MANIFEST), MANIFEST)
    _refuse_other_kinds(manifest.family, manifest.product_type, manifest.mode)
    stem, about = _choose(product, read_options.band)
    gain, noise = read_tables(product, stem, manifest.ipf, about.mode)

    def refine(band: Band) -> Band:
        return replace(
            band,
            details={
                "kind": "Sentinel-1 GRD",
                "mission": about.mission,
                "end_time": about.ended,
                "mode": about.mode,
                "orbit_pass": about.orbit_pass,
                "ipf": manifest.ipf,
            },
            gain=gain,
            noise=noise,
            noise_removed=about.noise_removed,
            incidence=about.incidence,
            border_noise=has_border_noise(manifest.ipf) if manifest.ipf else bool(noise and not noise.blocks),
            warnings=() if noise else ("The product has no noise XML, so thermal noise was not subtracted.",),
        )

    channel = replace(
        measurement(stem, about),
        name=about.polarisation,
        locate=lambda: (about.grid, Spacing.even(*about.spacing_m)),
        tags={"time": about.acquired},
    )
    return Raster([channel], refine=refine, is_product=True)


def _probe(path: Path) -> tuple[str | None, str, tuple[Path, ...]]:
    product = open_product(path)
    # The co-polarised annotation sorts last.
    last = max(filter(_ANNOTATION.fullmatch, product.sizes), default=None)
    head = product.read(last, 2048).decode(errors="replace") if last else ""
    start = re.search(r"<startTime>\s*(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)", head)
    mission = re.search(r"<missionId>\s*(\w+)", head)
    names = sorted(name for name in product.sizes if not name.endswith((".aux.xml", ".ovr")))
    files = (path,) if product.top is not None else tuple(path / name for name in names)
    return f"{start[1]}Z" if start else None, mission[1] if mission else "", files


def read_annotations(product: ProductXml) -> dict[str, Annotation]:
    """Each polarisation's annotation, by the stem that its files share."""
    names = sorted(filter(_ANNOTATION.fullmatch, product.sizes))
    if len(names) > MAX_ANNOTATIONS:
        raise SeaglintError(f"it has {len(names)} annotations, and a GRD has at most 4. Scan a GRD product.")
    return {PurePosixPath(name).stem: annotation.parse_annotation(product.read(name), name) for name in names}


def table_names(stem: str) -> list[str]:
    """Of the calibration, and of the noise."""
    return [f"annotation/calibration/{kind}-{stem}.xml" for kind in ("calibration", "noise")]


def read_tables(
    product: ProductXml, stem: str, ipf: str = "", mode: str = ""
) -> tuple[LookupTable, Noise | None]:
    gain, noise = table_names(stem)
    if gain not in product.sizes:
        raise SeaglintError(f"it cannot be calibrated, since {gain} is missing. {AGAIN}")
    table = annotation.parse_calibration(calibration := product.read(gain), gain)
    if noise not in product.sizes:
        return table, None
    scale = annotation.noise_scale(calibration, gain, ipf, mode)
    return table, annotation.parse_noise(product.read(noise), noise, scale)


def _refuse_other_kinds(family: str, product_type: str, mode: str) -> None:
    if family != "SENTINEL-1":
        raise SeaglintError(
            "this is not a Sentinel-1 radar product (Sentinel-2 and Sentinel-3 are optical). "
            "Download a Sentinel-1 GRD of the same sea."
        )
    if mode == "WV":
        raise SeaglintError(
            "a wave-mode product holds small vignettes far apart, not a scene. "
            "Give their quicklook pictures to `seaglint predict`."
        )
    if product_type not in ("GRD", ""):
        raise SeaglintError(f"{product_type} products are not read. Download the GRD of the same pass.")


def _choose(product: ProductXml, band: int | str | None) -> tuple[str, Annotation]:
    found = read_annotations(product)
    if not found:
        raise SeaglintError(
            f"it has no annotation XML. {AGAIN} Or scan its VV or HH TIFF in measurement/, uncalibrated."
        )
    for about in found.values():
        _refuse_other_kinds("SENTINEL-1", about.product_type, about.mode)
    stems = {about.polarisation: stem for stem, about in found.items()}
    available = " and ".join(stems)
    if isinstance(band, str) and not band.isdigit():
        if band.upper() not in stems:
            raise SeaglintError(f'it has no band "{band}", only {available}. Leave out --band.')
        stems = {band.upper(): stems[band.upper()]}
    stem = next((stems[name] for name in CO_POLARISED if name in stems), None)
    if stem is None:
        raise SeaglintError(
            f"{' and '.join(stems)} is cross-polarised, and over the sea mostly noise. Scan VV or HH."
        )
    return stem, found[stem]


def band_of(tiff: Any, name: str, about: Annotation, path: Path) -> Channel:
    """An open TIFF's, if it is the one that the annotation describes."""
    shape, kind = tiff.shape, tiff.dtypes[0]
    if shape != (about.lines, about.pixels) or kind != "uint16":
        raise SeaglintError(
            f"{name} holds {shape[0]} x {shape[1]} {kind} pixels, but its annotation describes "
            f"{about.lines} x {about.pixels} uint16. {AGAIN} Or scan the TIFF itself."
        )
    return channels_of(tiff, path)[0]


def _measurement(product: Product, stack: ExitStack, stem: str, about: Annotation) -> Channel:
    names = [f"measurement/{stem}.{ending}" for ending in ("tiff", "tif")]
    name = next((name for name in names if product.sizes.get(name)), None)
    if name is None:
        raise SeaglintError(f"it has no pixels, since {names[0]} is missing or empty. {AGAIN}")
    # Twice its pixels leaves room for overviews.
    if product.top is not None and product.sizes[name] > 4 * about.lines * about.pixels + 16 * 2**20:
        raise SeaglintError(f"{name} unpacks to far more than its pixels need. {AGAIN}")
    try:
        tiff = stack.enter_context(open_dataset(product.dataset(name), "GTiff", alone=True))
    except SeaglintError as error:
        raise SeaglintError(f"{name} is not a readable TIFF. {AGAIN}") from error
    channel = band_of(tiff, name, about, product.path)
    if product.top is None:
        return channel
    entry = next(entry for entry in zip_entries(product.path) if entry.filename == product.top + name)

    def inflate() -> Inflater:
        file = stack.enter_context(product.path.open("rb"))
        # The member's bytes follow its header of 30 bytes, which ends with the lengths of two more fields.
        file.seek(entry.header_offset + 26)
        start = entry.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
        return Inflater(file, start, entry.file_size, entry.CRC)

    read = by_rows(tiff, 1, inflate, entry.file_size) if entry.compress_type == zipfile.ZIP_DEFLATED else None
    return replace(channel, read=read, block=(1, about.pixels)) if read else channel


READER = Reader((".zip",), is_product, _open, _probe)
