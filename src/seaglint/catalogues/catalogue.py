"""A STAC catalogue that the user has named."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import cache_folder

COLLECTION = "sentinel-1-grd"
PLANETARY_COMPUTER, EARTH_SEARCH, CDSE = "planetary-computer", "earth-search", "cdse"
ADDRESSES = {
    PLANETARY_COMPUTER: "https://planetarycomputer.microsoft.com/api/stac/v1",
    EARTH_SEARCH: "https://earth-search.aws.element84.com/v1",
    CDSE: "https://stac.dataspace.copernicus.eu/v1",
}
_SPELLINGS = {
    PLANETARY_COMPUTER: ("planetarycomputer", "pc", "mpc"),
    EARTH_SEARCH: ("earthsearch",),
    CDSE: ("cdse", "copernicus", "copernicusdataspace", "dataspace"),
}


@dataclass(frozen=True)
class CatalogueOptions:
    """Which catalogue scenes come from.

    Attributes:
        catalogue: "planetary-computer" (the default), "earth-search", "cdse", or the address of a STAC API.
        requester_pays: Whether you agree that your AWS account pays for what is read.
    """

    catalogue: str | None = None
    requester_pays: bool = False


@dataclass(frozen=True)
class S3Keys:
    """From the usual variables. They travel with a task to a cluster's workers."""

    key: str = field(repr=False)
    secret: str = field(repr=False)
    session_token: str = field(repr=False)
    region: str
    endpoint: str

    @classmethod
    def from_environment(cls) -> Self:
        def first(*names: str) -> str:
            return next(filter(None, (os.environ.get(f"AWS_{name}", "").strip() for name in names)), "")

        endpoint = first("ENDPOINT_URL_S3", "ENDPOINT_URL", "S3_ENDPOINT").rstrip("/")
        if endpoint and "://" not in endpoint:
            endpoint = (
                f"{'http' if first('HTTPS').upper() in ('NO', 'FALSE', 'OFF') else 'https'}://{endpoint}"
            )
        secrets = first("ACCESS_KEY_ID"), first("SECRET_ACCESS_KEY"), first("SESSION_TOKEN")
        return cls(*secrets, first("REGION", "DEFAULT_REGION"), endpoint)


@dataclass(frozen=True)
class Catalogue:
    name: str
    """Its name or, if it has none, its address without any password or query. Scans record this."""
    address: str = field(repr=False)
    requester_pays: bool
    keys: S3Keys

    @classmethod
    def of(cls, options: CatalogueOptions) -> Self:
        given = (options.catalogue or PLANETARY_COMPUTER).strip()
        letters = "".join(filter(str.isalpha, given.lower()))
        address = next((ADDRESSES[name] for name in ADDRESSES if letters in _SPELLINGS[name]), given)
        try:
            parts = urlsplit(address)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise UsageError(
                f"--catalogue: give {', '.join(ADDRESSES)}, or an address that starts with https://."
            )
        parts = parts._replace(path=parts.path.rstrip("/").removesuffix("/search"), fragment="")
        public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        name = next((name for name, known in ADDRESSES.items() if known == public), public)
        return cls(name, parts.geturl(), options.requester_pays, S3Keys.from_environment())

    @classmethod
    def of_scan(cls, recorded: str, options: CatalogueOptions) -> Self:
        """The one to read a scan's scene from. A scan from elsewhere must not choose whom we connect to."""
        if options.catalogue is not None:
            return cls.of(options)
        if recorded not in ADDRESSES and not _marker(recorded).exists():
            raise SeaglintError(
                f"its scene is in the catalogue {recorded!r}, which was never named on this machine. "
                "If you trust it, name it with `seaglint chips --catalogue`."
            )
        return cls.of(CatalogueOptions(recorded, options.requester_pays))

    @property
    def search_url(self) -> str:
        parts = urlsplit(self.address)
        return parts._replace(path=f"{parts.path}/search").geturl()

    def remember(self) -> None:
        """Note that the user has named it."""
        with suppress(OSError):
            _marker(self.name).parent.mkdir(parents=True, exist_ok=True)
            _marker(self.name).touch()


def _marker(name: str) -> Path:
    return cache_folder() / "catalogues" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
