"""The XML of a Sentinel-1 product: what it is, where it lies, and how to calibrate it."""

import math
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from seaglint.errors import SeaglintError
from seaglint.readers.dates import TIME_FORMAT
from seaglint.readers.geolocation import Floats, Grid, at_sea_level, to_vectors
from seaglint.readers.limits import MAX_VECTORS, declares_entities
from seaglint.readers.lut import AzimuthBlock, LookupTable, Noise

_OLD_NOISE_CONSTANTS = {"IW": 75088.7, "EW": 56065.87}
_HIGHEST_GROUND_M = 10_000
_HIGHEST_NOISE = 1e7
"""In DN². A table that rescaling would lift above this is in DN² already, as in some products of IPF 2.50."""


@dataclass(frozen=True)
class Manifest:
    family: str = "SENTINEL-1"
    product_type: str = ""
    mode: str = ""
    ipf: str = ""
    """The version of the processor that made the product, such as 003.52."""


@dataclass(frozen=True)
class Annotation:
    mission: str
    product_type: str
    mode: str
    polarisation: str
    acquired: str
    ended: str | None
    orbit_pass: str
    lines: int
    pixels: int
    spacing_m: tuple[float, float]
    """Between lines, and between pixels."""
    noise_removed: bool
    grid: Grid
    incidence: LookupTable


def parse_manifest(xml: bytes, name: str) -> Manifest:
    with _reading(xml, name) as root:
        # A COG product first names the software that repacked it.
        software = sorted(root.iterfind(".//{*}software"), key=lambda node: "IPF" not in node.get("name", ""))
        versions = (node.get("version", "") for node in software if "COG" not in node.get("name", ""))
        return Manifest(
            root.findtext(".//{*}platform/{*}familyName", "").strip(),
            root.findtext(".//{*}productType", "").strip(),
            root.findtext(".//{*}instrumentMode/{*}mode", "").strip(),
            next(filter(None, versions), ""),
        )


def parse_annotation(xml: bytes, name: str) -> Annotation:
    with _reading(xml, name) as root:
        image = "imageAnnotation/imageInformation/"
        lines, pixels, down, across = (
            _number(root, image + tag)
            for tag in ("numberOfLines", "numberOfSamples", "azimuthPixelSpacing", "rangePixelSpacing")
        )
        if min(lines, pixels) < 1 or not 0.01 < min(down, across) <= max(down, across) < 1e5:
            raise ValueError("the image's size or pixel spacing is impossible")
        start = datetime.fromisoformat(_text(root, "adsHeader/startTime")).replace(tzinfo=UTC)
        stop = root.findtext("adsHeader/stopTime", "").strip()
        removed = root.findtext("imageAnnotation/processingInformation/thermalNoiseCorrectionPerformed", "")
        return Annotation(
            _text(root, "adsHeader/missionId"),
            _text(root, "adsHeader/productType"),
            _text(root, "adsHeader/mode"),
            _text(root, "adsHeader/polarisation").upper(),
            start.strftime(TIME_FORMAT),
            datetime.fromisoformat(stop).strftime(TIME_FORMAT) if stop else None,
            root.findtext("generalAnnotation/productInformation/pass", ""),
            int(lines),
            int(pixels),
            (down, across),
            removed.strip().lower() == "true",
            *_geolocation(root),
        )


def parse_calibration(xml: bytes, name: str) -> LookupTable:
    """The table of A, in sigma0 = DN² / A²."""
    with _reading(xml, name) as root:
        table = _table(root.findall("calibrationVectorList/calibrationVector"), "sigmaNought")
        if min(values.min() for values in table.values) <= 0:
            raise ValueError("a sigmaNought is not positive")
        return table


def noise_scale(calibration: bytes, name: str, ipf: str, mode: str) -> float:
    """What turns the noise table into DN². Up to IPF 2.50 it was on another scale."""
    if not re.fullmatch(r"\d+\.\d+", ipf) or float(ipf) > 2.5 or mode not in _OLD_NOISE_CONSTANTS:
        return 1
    with _reading(calibration, name) as root:
        dn = root.findtext("calibrationVectorList/calibrationVector/dn", "").split()
        return _OLD_NOISE_CONSTANTS[mode] * float(dn[0]) ** (1 if float(ipf) < 2.34 else 2) if dn else 1


def parse_noise(xml: bytes, name: str, scale: float = 1) -> Noise:
    with _reading(xml, name) as root:
        # The tags changed with IPF 2.90, which also brought the azimuth term.
        stem = "noise" if root.find("noiseRangeVectorList") is None else "noiseRange"
        blocks = root.findall("noiseAzimuthVectorList/noiseAzimuthVector")
        if len(blocks) > MAX_VECTORS:
            raise ValueError(f"it has over {MAX_VECTORS:,} azimuth vectors")
        table = _table(root.findall(f"{stem}VectorList/{stem}Vector"), f"{stem}Lut")
        if max(values.max() for values in table.values) * scale < _HIGHEST_NOISE:
            table = replace(table, values=tuple(values * scale for values in table.values))
        return Noise(table, tuple(_block(node) for node in blocks if node.findtext("line", "").strip()))


@contextmanager
def _reading(xml: bytes, name: str) -> Iterator[ET.Element]:
    try:
        if declares_entities(xml):
            raise ValueError("it declares entities")
        yield ET.fromstring(xml)
    except (ET.ParseError, ValueError, LookupError) as error:
        raise SeaglintError(f"{name} is damaged: {error}. Download the product again.") from error


def _geolocation(root: ET.Element) -> tuple[Grid, LookupTable]:
    tags = ("line", "pixel", "longitude", "latitude", "incidenceAngle")
    points = sorted(
        [*(_number(node, tag) for tag in tags), float(node.findtext("height") or 0)]
        for node in root.iter("geolocationGridPoint")
    )
    lines, pixels = (np.unique([point[axis] for point in points]) for axis in (0, 1))
    nodes = {(point[0], point[1]) for point in points}
    if min(len(lines), len(pixels)) < 2 or not len(points) == len(nodes) == len(lines) * len(pixels):
        raise ValueError("its geolocation grid is incomplete")
    lon, lat, incidence, height_m = np.array(points).T[2:].reshape(4, len(lines), len(pixels))
    if np.abs(lat).max() > 90 or not 0 < incidence.min() <= incidence.max() < 90:
        raise ValueError("its geolocation grid holds an impossible latitude or incidence")
    if not (np.abs(height_m) < _HIGHEST_GROUND_M).all():
        raise ValueError("its geolocation grid holds an impossible height")
    grid = Grid(lines + 0.5, pixels + 0.5, at_sea_level(to_vectors(lon, lat), height_m, incidence))
    return grid, LookupTable(lines, (pixels,) * len(lines), tuple(incidence))


def _table(vectors: list[ET.Element], tag: str) -> LookupTable:
    if not 0 < len(vectors) <= MAX_VECTORS:
        raise ValueError(f"it has {len(vectors):,} {tag} vectors, and 1 to {MAX_VECTORS:,} are read")
    by_line = {_number(node, "line"): _series(node, "pixel", tag) for node in vectors}
    lines = sorted(by_line)
    return LookupTable(
        np.array(lines), tuple(by_line[n][0] for n in lines), tuple(by_line[n][1] for n in lines)
    )


def _block(node: ET.Element) -> AzimuthBlock:
    return AzimuthBlock(
        _number(node, "firstAzimuthLine"),
        _number(node, "lastAzimuthLine"),
        _number(node, "firstRangeSample"),
        _number(node, "lastRangeSample"),
        *_series(node, "line", "noiseAzimuthLut"),
    )


def _series(node: ET.Element, axis: str, tag: str) -> tuple[Floats, Floats]:
    at, values = (np.array(_text(node, name).split(), float) for name in (axis, tag))
    if len(at) != len(values) or not (np.abs([at, values]) < 1e15).all() or (np.diff(at) < 0).any():
        raise ValueError(f"a {tag} vector does not hold one number for each {axis}, in order")
    return at, values


def _number(node: ET.Element, tag: str) -> float:
    number = float(_text(node, tag))
    if not math.isfinite(number):
        raise ValueError(f"{tag} is not a number")
    return number


def _text(node: ET.Element, tag: str) -> str:
    text = node.findtext(tag, "").strip()
    if not text:
        raise ValueError(f"{tag} is missing")
    return text
