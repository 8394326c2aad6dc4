"""A Sentinel-1 GRD product, as a STAC item describes it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

from shapely.geometry import shape

from seaglint.catalogues.slices import PRODUCT_NAME, Slice, Slices, seconds
from seaglint.findings.geometry import Geometry
from seaglint.readers.dates import TIME_FORMAT
from seaglint.readers.sentinel1.grd import CO_POLARISED, table_names
from seaglint.readers.sentinel1.safe import MANIFEST
from seaglint.scenes.area import cut_at_180

_LONGEST_SLICE_S = 600


@dataclass(frozen=True)
class Item:
    id: str
    slice: Slice
    footprint: Geometry
    polarisation: str
    hrefs: Mapping[str, str] = field(repr=False)
    """The address of each file that a scan reads, by its path within the product. They may hold tokens."""
    band_bytes: int | None
    """The size of the co-polarised band or, if the item gives only its shape, that of the bare pixels."""
    processed: str
    requester_pays: bool
    region: str

    @classmethod
    def of(cls, feature: Mapping[str, Any], base_url: str) -> Self | None:
        """None if it has no VV or HH band. Raises one of `FAULTS` if it is not understood."""
        about = feature["properties"]
        assets = {key.lower().replace("_", "-"): asset for key, asset in feature["assets"].items()}
        if not (polarisation := next((one.lower() for one in CO_POLARISED if one.lower() in assets), None)):
            return None
        band = assets[polarisation]
        size = band.get("proj:shape") or about.get("s1:shape") or about.get("proj:shape")
        own = next((link["href"] for link in feature.get("links", ()) if link.get("rel") == "self"), base_url)
        links = {key: urljoin(own, asset["href"]) for key, asset in assets.items() if "href" in asset}
        schemes = [
            about.get("storage:schemes", {}).get(name, {}) for name in band.get("storage:refs", ())[:1]
        ]
        storage = {f"storage:{key}": value for one in schemes for key, value in one.items()} | about | band
        return cls(
            str(feature["id"]),
            _slice_of(str(feature["id"]), about),
            cut_at_180(shape(feature["geometry"])),
            polarisation.upper(),
            _files(links, polarisation),
            int(band.get("file:size") or 2 * math.prod(size or [0])) or None,
            str(about.get("s1:processing_datetime") or about.get("processing:datetime") or ""),
            bool(storage.get("storage:requester_pays")),
            str(storage.get("storage:region") or ""),
        )

    @property
    def name(self) -> str:
        """Fit for a folder."""
        return (
            re.sub(r"[^\w.-]", "_", self.id, flags=re.ASCII)[:150].removesuffix(".SAFE").strip(".") or "scene"
        )

    @property
    def start(self) -> datetime:
        return datetime.fromtimestamp(self.slice.start_s, UTC)

    @property
    def end(self) -> datetime:
        return datetime.fromtimestamp(self.slice.end_s, UTC)

    @property
    def time(self) -> str:
        return self.start.strftime(TIME_FORMAT)

    @property
    def measurement(self) -> str:
        """The band's path within the product."""
        return next(name for name in self.hrefs if name.startswith("measurement/"))


FAULTS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


def each_once(items: Iterable[Item], scanned: Sequence[Slice] = ()) -> list[Item]:
    """In order of time, without those whose sea another item, or a scan of another slice, holds.

    Of two processings of a slice, the later is kept.
    """
    stored, listed, kept = Slices(scanned), Slices(), []
    covered = Slices(scanned)
    for item in sorted(items, key=lambda one: (one.slice in stored, one.processed, one.id), reverse=True):
        if not (listed.cover(item.slice) or (covered.cover(item.slice) and item.slice not in stored)):
            kept.append(item)
            listed.add(item.slice)
            covered.add(item.slice)
    return sorted(kept, key=lambda one: (one.slice.start_s, one.id))


def _slice_of(name: str, about: Mapping[str, Any]) -> Slice:
    named = found.groupdict() if (found := PRODUCT_NAME.search(name)) else {}
    start_s = seconds(about.get("start_datetime") or named.get("start") or about["datetime"])
    end = about.get("end_datetime") or named.get("end")
    mission = named.get("mission") or str(about.get("platform") or "S1").upper().replace("SENTINEL-", "S")
    end_s = min(max(seconds(end), start_s), start_s + _LONGEST_SLICE_S) if end else start_s
    return Slice(mission, start_s, end_s, named.get("datatake", ""))


def _files(links: Mapping[str, str], polarisation: str) -> dict[str, str]:
    measurement = urlsplit(links[polarisation])
    folder, _, file = measurement.path.rpartition("/measurement/")
    stem, (calibration, noise) = polarisation, table_names(polarisation)

    def beside(name: str) -> str:
        return measurement._replace(path=f"{folder}/{name}").geturl()

    annotation, own_stem = links.get(f"schema-product-{polarisation}"), file.rpartition(".")[0]
    # Many items link to the annotation of radio interference in place of the product's own.
    if not annotation or "/rfi/" in annotation:
        annotation = beside(f"annotation/{own_stem}.xml")
    files = {
        f"measurement/{stem}.tiff": links[polarisation],
        f"annotation/{stem}.xml": annotation,
        calibration: links.get(f"schema-calibration-{polarisation}") or beside(table_names(own_stem)[0]),
        noise: links.get(f"schema-noise-{polarisation}") or beside(table_names(own_stem)[1]),
        MANIFEST: links.get("safe-manifest", ""),
    }
    return {name: href for name, href in files.items() if href}
