"""Requests that are retried within a bound. No error names more of an address than its host."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from threading import Event
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3

from seaglint import __version__
from seaglint.errors import SeaglintError
from seaglint.secrecy import libraries_muted

T = TypeVar("T")
ATTEMPTS, FIRST_WAIT_S, LONGEST_WAIT_S = 7, 0.2, 60
SILENCE_S, GIVE_UP_S, SLOWEST_ANSWER_S = 20, 100, 600
"""A request fails after the first without a byte, and is not tried again after the second."""
MAX_ANSWER_BYTES = 128 * 2**20
_RETRIED = {408, 425, 429, *range(500, 600)} - {501}


class BadAnswer(Exception):
    """An answer is cut short, or is not what was asked for. The next may be."""


class Credentials(Protocol):
    def apply(self, request: requests.Request) -> None: ...

    def renew(self) -> bool:
        """After a refusal. Says whether to try again."""

    @property
    def remedy(self) -> str:
        """What the user can do if they are refused."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Any
    content: bytes


def fetch(
    url: str,
    parse: Callable[[Answer], T],
    what: str,
    credentials: Credentials | None = None,
    stopped: Event | None = None,
    **request: Any,
) -> T:
    """`what` names the thing in an error. `request` holds keywords of `requests.Request`."""
    host, began, stopped = host_of(url), time.monotonic(), stopped or Event()
    for attempt in range(1, ATTEMPTS + 1):
        wait_s = FIRST_WAIT_S * 2 ** (attempt - 1) * random.uniform(0.7, 1.3)
        remedy = "Check the network, and run the command again."
        try:
            answer = _send(requests.Request(**{"method": "GET", "url": url} | request), credentials)
            if 200 <= answer.status < 300:
                return parse(answer)
            cause, refused = f"it answered {answer.status}", answer.status in (401, 403)
            if refused:
                remedy = (
                    credentials.remedy if credentials else "It needs keys or a token that it was not given."
                )
            elif answer.status not in _RETRIED:
                remedy = "Check the catalogue's address, or try another catalogue."
            if not (answer.status in _RETRIED or (refused and credentials and credentials.renew())):
                break
            if (asked := answer.headers.get("Retry-After", "")).isdecimal():
                wait_s = max(wait_s, min(int(asked), LONGEST_WAIT_S))
        except BadAnswer as error:
            cause = str(error)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            cause = _cause_of(error)
        if attempt == ATTEMPTS or time.monotonic() - began > GIVE_UP_S or stopped.wait(wait_s):
            break
    tries = f" in {attempt} tries" * (attempt > 1)
    raise SeaglintError(f"{host} did not give {what}{tries}: {cause}. {remedy}")


def host_of(url: str) -> str:
    """With its port. Raises unless it is a web address."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2].lower()
    except ValueError:
        pass
    raise SeaglintError("the catalogue gives a link that is not a web address. Try another catalogue.")


def _send(request: requests.Request, credentials: Credentials | None) -> Answer:
    if credentials:
        credentials.apply(request)
    session, began, pieces, size = _session(), time.monotonic(), [], 0
    with libraries_muted():
        prepared = session.prepare_request(request)
        settings = session.merge_environment_settings(prepared.url, {}, True, None, None)
        # A redirect would carry a signed request's headers to another host.
        with session.send(
            prepared, timeout=SILENCE_S, allow_redirects=not request.auth, **settings
        ) as response:
            if "Range" in request.headers and response.status_code == 200:
                raise SeaglintError(
                    f"{host_of(request.url)} sends only whole files, not parts of them. Download the product."
                )
            while piece := response.raw.read1(2**20, decode_content=True):
                pieces.append(piece)
                if (size := size + len(piece)) > MAX_ANSWER_BYTES:
                    raise SeaglintError(f"{host_of(request.url)} sent far more than was asked. Try another.")
                if time.monotonic() - began > SLOWEST_ANSWER_S:
                    raise BadAnswer("its answer came too slowly")
    return Answer(response.status_code, response.headers, b"".join(pieces))


def _cause_of(error: Exception) -> str:
    """The libraries' own words hold the whole address."""
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate was not accepted"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "it did not answer in time"
    return (
        "it could not be reached" if isinstance(error, requests.ConnectionError) else "its answer broke off"
    )


@cache
def _session() -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = f"seaglint/{__version__}"
    return session
