"""The geometry and the XML of a simulated Sentinel-1 product: just the tags that a reader needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, time
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]
_HEADING_DEG = 192


@dataclass(frozen=True)
class Swath:
    """A descending pass that looks to the right, by default over the open North Atlantic."""

    lon: float = -30.0
    lat: float = 45.0
    """Of the first pixel."""
    lines: int = 1920
    pixels: int = 2880
    spacing_m: float = 25.0
    polarisation: str = "VV"
    ipf: str = "003.52"
    day: date = date(2024, 6, 1)
    time: time = time(8, 15)

    @property
    def stem(self) -> str:
        return f"simulated-iw-grd-{self.polarisation.lower()}"

    def lonlat(self, line: float, pixel: float) -> tuple[float, float]:
        from pyproj import Geod

        bearing = _HEADING_DEG + np.degrees(np.arctan2(pixel, line))
        lon, lat, _ = Geod(ellps="WGS84").fwd(
            self.lon, self.lat, bearing, np.hypot(line, pixel) * self.spacing_m
        )
        return float(lon), float(lat)

    def incidence(self, pixels: Values) -> Values:
        return 33 + pixels * self.spacing_m / 16_000

    def gain(self, pixels: Values) -> Values:
        return np.asarray(475 / np.sqrt(np.sin(np.radians(self.incidence(pixels)))))

    def range_noise(self, pixels: Values) -> Values:
        """Two sub-swaths, each noisier towards its edges, in DN²."""
        place = 2 * pixels / self.pixels
        return np.asarray(np.where(place < 1, 900, 550) * (1 + 2 * (place % 1 - 0.5) ** 2))

    def azimuth_noise(self, lines: Values) -> Values:
        """The bursts' scalloping, which old processors did not describe."""
        return np.asarray(1 + (float(self.ipf) >= 2.9) * 0.1 * np.cos(lines * self.spacing_m / 6000) ** 2)


def product_xml(swath: Swath) -> dict[str, bytes]:
    """The XML files, by their paths within the product."""
    files = {
        "manifest.safe": (
            '<manifest xmlns:safe="http://www.esa.int/safe/sentinel-1.0"><safe:platform>'
            "<safe:familyName>SENTINEL-1</safe:familyName></safe:platform><productType>GRD</productType>"
            f'<safe:software name="Seaglint simulation" version="{swath.ipf}"/></manifest>'
        ),
        f"annotation/{swath.stem}.xml": _annotation(swath),
        f"annotation/calibration/calibration-{swath.stem}.xml": _tags(
            calibration=_vectors(swath, "calibration", "sigmaNought", swath.gain(_pixels(swath)))
        ),
        f"annotation/calibration/noise-{swath.stem}.xml": _noise(swath),
    }
    return {name: text.encode() for name, text in files.items()}


def _annotation(swath: Swath) -> str:
    points = (
        _tags(
            geolocationGridPoint=_tags(
                line=line, pixel=pixel, longitude=lon, latitude=lat, incidenceAngle=swath.incidence(pixel)
            )
        )
        for line in np.linspace(0, swath.lines - 1, 5).round()
        for pixel in np.linspace(0, swath.pixels - 1, 7).round()
        for lon, lat in [swath.lonlat(line, pixel)]
    )
    header = _tags(
        missionId="simulated",
        productType="GRD",
        polarisation=swath.polarisation,
        mode="IW",
        startTime=f"{swath.day}T{swath.time}.000000",
    )
    image = _tags(
        numberOfLines=swath.lines,
        numberOfSamples=swath.pixels,
        azimuthPixelSpacing=swath.spacing_m,
        rangePixelSpacing=swath.spacing_m,
    )
    processing = _tags(thermalNoiseCorrectionPerformed="false")
    return _tags(
        product=_tags(
            adsHeader=header,
            imageAnnotation=_tags(imageInformation=image, processingInformation=processing),
            geolocationGrid=_tags(geolocationGridPointList="".join(points)),
        )
    )


def _noise(swath: Swath) -> str:
    power = swath.range_noise(_pixels(swath))
    if float(swath.ipf) < 2.9:
        return _tags(noise=_vectors(swath, "noise", "noiseLut", power))
    lines = np.arange(0, swath.lines, 10)
    block = _tags(
        firstAzimuthLine=0,
        lastAzimuthLine=swath.lines - 1,
        firstRangeSample=0,
        lastRangeSample=swath.pixels - 1,
        line=_listed(lines),
        noiseAzimuthLut=_listed(swath.azimuth_noise(lines)),
    )
    azimuth = _tags(noiseAzimuthVectorList=_tags(noiseAzimuthVector=block))
    return _tags(noise=_vectors(swath, "noiseRange", "noiseRangeLut", power) + azimuth)


def _pixels(swath: Swath) -> Values:
    return np.unique(
        [*range(0, swath.pixels, 20), swath.pixels // 2 - 1, swath.pixels // 2, swath.pixels - 1]
    )


def _vectors(swath: Swath, kind: str, tag: str, values: Values) -> str:
    along = _tags(pixel=_listed(_pixels(swath)), **{tag: _listed(values)})
    lines = (0, swath.lines // 2, swath.lines - 1)
    vectors = (_tags(**{f"{kind}Vector": _tags(line=line) + along}) for line in lines)
    return _tags(**{f"{kind}VectorList": "".join(vectors)})


def _tags(**contents: object) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for tag, content in contents.items())


def _listed(values: Iterable[float]) -> str:
    return " ".join(f"{value:.7g}" for value in values)
