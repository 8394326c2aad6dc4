"""Sentinel-1 GRD products: find the co-polarised band, or say why the product cannot be scanned."""

import re
from pathlib import Path, PurePosixPath

from rasterio.errors import RasterioError

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.band import Band, Spacing, has_border_noise
from seaglint.readers.limits import MAX_ANNOTATIONS, max_measurement_bytes
from seaglint.readers.local import open_dataset
from seaglint.readers.lut import Noise, Table
from seaglint.readers.sentinel1 import annotation
from seaglint.readers.sentinel1.annotation import Annotation, Manifest
from seaglint.readers.sentinel1.safe import MANIFEST, Product, open_product
from seaglint.scenes.multilook import refuse_oversize

CO_POLARISED = ("VV", "HH")
AGAIN = "Download the whole product again."


def open_sentinel1(path: Path, read_options: ReadOptions) -> Band:
    product = open_product(path)
    manifest = Manifest()
    if MANIFEST in product.sizes:
        manifest = annotation.parse_manifest(product.read(MANIFEST), MANIFEST)
    _refuse_other_kinds(manifest.family, manifest.product_type, manifest.mode)
    stem, about = _choose(product, read_options.band)
    gain, noise = read_tables(product, stem)
    missing = () if noise else ("The product has no noise XML, so thermal noise was not subtracted.",)
    return Band(
        _measurement(product, stem, about),
        "GTiff",
        1,
        (about.lines, about.pixels),
        about.grid,
        Spacing.even(*about.spacing_m),
        "amplitude",
        {
            "kind": "Sentinel-1 GRD",
            "mission": about.mission,
            "mode": about.mode,
            "orbit_pass": about.orbit_pass,
            "ipf": manifest.ipf,
        },
        about.polarisation,
        about.acquired,
        gain=gain,
        noise=noise,
        noise_removed=about.noise_removed,
        incidence=about.incidence,
        border_noise=has_border_noise(manifest.ipf) if manifest.ipf else bool(noise and not noise.blocks),
        warnings=missing,
    )


def read_annotations(product: Product) -> dict[str, Annotation]:
    """Each polarisation's annotation, by the stem that its files share."""
    names = sorted(name for name in product.sizes if re.fullmatch(r"annotation/[^/]+\.xml", name))
    if len(names) > MAX_ANNOTATIONS:
        raise SeaglintError(f"it has {len(names)} annotations, and a GRD has at most 4. Scan a GRD product.")
    return {PurePosixPath(name).stem: annotation.parse_annotation(product.read(name), name) for name in names}


def read_tables(product: Product, stem: str) -> tuple[Table, Noise | None]:
    gain, noise = (f"annotation/calibration/{kind}-{stem}.xml" for kind in ("calibration", "noise"))
    if gain not in product.sizes:
        raise SeaglintError(f"it cannot be calibrated, since {gain} is missing. {AGAIN}")
    return (
        annotation.parse_calibration(product.read(gain), gain),
        annotation.parse_noise(product.read(noise), noise) if noise in product.sizes else None,
    )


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


def _choose(product: Product, asked: int | str | None) -> tuple[str, Annotation]:
    found = read_annotations(product)
    if not found:
        raise SeaglintError(
            f"it has no annotation XML. {AGAIN} Or scan its VV or HH TIFF in measurement/, uncalibrated."
        )
    for about in found.values():
        _refuse_other_kinds("SENTINEL-1", about.product_type, about.mode)
    stems = {about.polarisation: stem for stem, about in found.items()}
    held = " and ".join(stems)
    if isinstance(asked, str) and not asked.isdigit():
        if asked.upper() not in stems:
            raise SeaglintError(f'it has no band "{asked}", only {held}. Leave out --band.')
        stems = {asked.upper(): stems[asked.upper()]}
    stem = next((stems[name] for name in CO_POLARISED if name in stems), None)
    if stem is None:
        raise SeaglintError(
            f"{' and '.join(stems)} is cross-polarised, and over the sea mostly noise. Scan VV or HH."
        )
    return stem, found[stem]


def _measurement(product: Product, stem: str, about: Annotation) -> str:
    names = [f"measurement/{stem}.{ending}" for ending in ("tiff", "tif")]
    name = next((name for name in names if product.sizes.get(name)), None)
    if name is None:
        raise SeaglintError(f"it has no pixels, since {names[0]} is missing or empty. {AGAIN}")
    if product.top is not None and product.sizes[name] > max_measurement_bytes(about.lines, about.pixels):
        raise SeaglintError(f"{name} unpacks to far more than its pixels need. {AGAIN}")
    try:
        with open_dataset(product.dataset(name), "GTiff") as tiff:
            shape, kind = tiff.shape, tiff.dtypes[0]
            if kind == "uint16":
                refuse_oversize(tiff)
    except RasterioError as error:
        raise SeaglintError(f"{name} is not a readable TIFF. {AGAIN}") from error
    if shape != (about.lines, about.pixels) or kind != "uint16":
        raise SeaglintError(
            f"{name} holds {shape[0]} x {shape[1]} {kind} pixels, but its annotation describes "
            f"{about.lines} x {about.pixels} uint16. {AGAIN} Or scan the TIFF itself."
        )
    return product.dataset(name)
