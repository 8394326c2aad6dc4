"""What each AIS file gave for a scan, kept in the folder's cache, so that a file need not be read twice."""

import io
import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from seaglint.archive.cache import Cache
from seaglint.attribution.ais.chunk import COLUMNS
from seaglint.attribution.ais.nearby import Extent

_REPORTS, _READ, _EXTENTS = "ais reports", "ais files read", "ais extents"


def no_reports() -> Any:
    return pd.DataFrame({name: np.array([], object if name in ("id", "name") else float) for name in COLUMNS})


@dataclass
class KeptAis:
    """Files are known by their path and their state, so one that has changed is another."""

    cache: Cache
    extents: dict[str, Extent] = field(default_factory=dict)
    read: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each scan and each file that was read for it, a checksum of the windows that it had then."""

    @classmethod
    def of(cls, cache: Cache) -> Self:
        extents = {file: Extent(*map(set, json.loads(text))) for file, text in cache.read(_EXTENTS).items()}
        return cls(cache, extents, {scan: json.loads(text) for scan, text in cache.read(_READ).items()})

    def add(self, file: str, extent: Extent, reports: dict[str, Any], windows: dict[str, str]) -> None:
        """`reports` and `windows` go by the names of the scans."""
        self.extents[file] = extent
        texts = {(_EXTENTS, file): json.dumps([sorted(extent.hours), sorted(extent.cells)]).encode()}
        for scan, checksum in windows.items():
            self.read.setdefault(scan, {})[file] = checksum
            texts[_READ, scan] = json.dumps(self.read[scan]).encode()
            texts[f"{_REPORTS} {file!a}", scan] = _packed(reports.get(scan, no_reports()))
        self.cache.write(texts)

    def reports(self, scan: str, file: str) -> Any:
        content = self.cache.read(f"{_REPORTS} {file!a}", [scan]).get(scan)
        if not content:
            return no_reports()
        with np.load(io.BytesIO(content)) as arrays:
            texts = {name: arrays[name].astype(object)[arrays[f"{name} codes"]] for name in ("id", "name")}
            return pd.DataFrame(texts | {name: arrays[name] for name in COLUMNS[2:]})

    def forget(self, scan: str, files: set[str]) -> None:
        self.read[scan] = {
            file: checksum for file, checksum in self.read.get(scan, {}).items() if file not in files
        }
        emptied = {(f"{_REPORTS} {file!a}", scan): b"" for file in files}
        self.cache.write(emptied | {(_READ, scan): json.dumps(self.read[scan]).encode()})


def _packed(reports: Any) -> bytes:
    arrays = {name: reports[name].to_numpy(float) for name in COLUMNS[2:]}
    for name in ("id", "name"):
        codes, texts = pd.factorize(reports[name])
        arrays |= {
            f"{name} codes": codes.astype(np.int32),
            name: np.array([text[:100] for text in texts], str),
        }
    np.savez_compressed(content := io.BytesIO(), **arrays)
    return content.getvalue()
