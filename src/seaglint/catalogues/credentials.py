"""Where each of a catalogue's files is fetched from, and with which token or keys."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from threading import Lock
from urllib.parse import quote, urlsplit

import requests

from seaglint.catalogues.catalogue import CDSE, COLLECTION, PLANETARY_COMPUTER, Catalogue, S3Keys
from seaglint.catalogues.http import Answer, BadAnswer, Credentials, fetch, host_of
from seaglint.errors import SeaglintError, UsageError

PLANETARY_STORAGE = "sentinel1euwest.blob.core.windows.net"
CDSE_STORAGE = "https://eodata.dataspace.copernicus.eu"
_PLANETARY_PATH, _TOKEN_PATH = "/api/stac/v1", f"/api/sas/v1/token/{COLLECTION}"
_RENEWED_EARLY_S = 60
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


@dataclass
class SasToken:
    """Planetary Computer's. Its own library would wait for ever on a silent server."""

    url: str
    remedy = "Try again later, or try another --catalogue."
    _token: str = field(default="", repr=False)
    _renew_at: float = 0
    _lock: Lock = field(default_factory=Lock)

    def apply(self, request: requests.Request) -> None:
        with self._lock:
            if time.time() >= self._renew_at:
                self._token, expiry = fetch(self.url, _token_in, "a token")
                self._renew_at = expiry - min(_RENEWED_EARLY_S, (expiry - time.time()) / 2)
            request.params = self._token

    def renew(self) -> bool:
        self._renew_at = 0
        return True


@dataclass(frozen=True)
class S3Signature:
    keys: S3Keys
    region: str
    pays: bool
    remedy = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: they must be your keys for this catalogue."

    def apply(self, request: requests.Request) -> None:
        from requests_aws4auth import AWS4Auth

        keys = self.keys
        if self.pays:
            request.headers = {**request.headers, "x-amz-request-payer": "requester"}
        if keys.key and keys.secret:
            # Given the host, the signature includes its port.
            request.headers = {**request.headers, "Host": host_of(request.url)}
            request.auth = AWS4Auth(
                keys.key, keys.secret, self.region, "s3", session_token=keys.session_token
            )

    def renew(self) -> bool:
        return False


def check_access(catalogue: Catalogue, href: str, requester_pays: bool) -> None:
    """Refuse at once what every read would be refused for, or would cost money that was not agreed to."""
    if not href.startswith("s3://"):
        return
    if requester_pays and not catalogue.requester_pays:
        raise UsageError(
            f"{catalogue.name} keeps its pixels in a requester-pays bucket, so your AWS account would pay "
            "for them. Add --requester-pays to agree, or use --catalogue planetary-computer, which is free."
        )
    if (requester_pays or catalogue.name == CDSE) and not (catalogue.keys.key and catalogue.keys.secret):
        raise UsageError(
            f"{catalogue.name} gives pixels only to an account. Put your S3 keys for it in AWS_ACCESS_KEY_ID "
            "and AWS_SECRET_ACCESS_KEY, or use --catalogue planetary-computer, which needs none."
        )


def located(catalogue: Catalogue, href: str, region: str) -> tuple[str, Credentials | None]:
    """The web address of an item's file. A token goes only to the host that it is for."""
    if href.startswith("s3://"):
        return _in_bucket(catalogue, href, region)
    own, host = urlsplit(catalogue.address), host_of(href)
    # A mirror of Planetary Computer is known by its path. Its token is for its own host.
    mirrored = own.path.endswith(_PLANETARY_PATH) and host == host_of(catalogue.address)
    stored = catalogue.name == PLANETARY_COMPUTER and href.startswith(f"https://{PLANETARY_STORAGE}/")
    if (mirrored or stored) and not urlsplit(href).query:
        return href, _token(own._replace(path=own.path.removesuffix(_PLANETARY_PATH) + _TOKEN_PATH).geturl())
    return href, None


def _in_bucket(catalogue: Catalogue, href: str, region: str) -> tuple[str, Credentials]:
    keys, (bucket, _, key) = catalogue.keys, href.removeprefix("s3://").partition("/")
    region = region or keys.region or "us-east-1"
    if not (_PLAIN_NAME.fullmatch(bucket) and re.fullmatch(r"[a-z]{2}(-[a-z]+)+-\d+|default", region)):
        raise SeaglintError("the catalogue names a bucket or a region that cannot exist. Try another.")
    endpoint = keys.endpoint or (
        CDSE_STORAGE if catalogue.name == CDSE else f"https://s3.{region}.amazonaws.com"
    )
    return f"{endpoint}/{bucket}/{quote(key)}", S3Signature(keys, region, catalogue.requester_pays)


@cache
def _token(url: str) -> SasToken:
    return SasToken(url)


def _token_in(answer: Answer) -> tuple[str, float]:
    try:
        given = json.loads(answer.content)
        return given["token"].lstrip("?"), datetime.fromisoformat(given["msft:expiry"]).timestamp()
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BadAnswer("its answer holds no token") from None
