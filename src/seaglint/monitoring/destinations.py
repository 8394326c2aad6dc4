"""Where messages go, through apprise. An address holds secrets, so only its kind is ever shown."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.secrecy import libraries_muted

VARIABLE = "SEAGLINT_NOTIFY"
_SCHEME = re.compile(r"([a-z][a-z0-9+]{0,19})://", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    attachments: Mapping[str, bytes] = field(default_factory=dict)
    """By file name."""


@dataclass(frozen=True)
class Destination:
    name: str
    """Such as "address 2 (mailto)"."""
    key: str
    """Tells it from others in the archive. It is too short and too slow to guess a password from."""
    service: Any = field(repr=False)

    def send(self, message: Message) -> bool:
        with tempfile.TemporaryDirectory(prefix="seaglint-") as folder, libraries_muted():
            files = [Path(folder, name) for name in message.attachments]
            for file in files:
                file.write_bytes(message.attachments[file.name])
            attach = list(map(str, files)) or None
            return bool(self.service.notify(message.body, message.title, body_format="text", attach=attach))


def read_destinations(given: PathLike | Iterable[PathLike] | None) -> list[Destination]:
    """Each of `given` is an address, or a file of them. With none, they are those of SEAGLINT_NOTIFY."""
    listed = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    typed = [os.fspath(one).strip() for one in listed] or re.split(r"[\s,]+(?=\w+://)", _from_environment())
    addresses = dict.fromkeys(address for one in filter(None, typed) for address in _addresses(one))
    return [_destination(number, address) for number, address in enumerate(addresses, 1)]


def _from_environment() -> str:
    return os.environ.get(VARIABLE, "").strip()


def _addresses(given: str) -> Iterator[str]:
    if _SCHEME.match(given):
        yield given
        return
    try:
        lines = Path(given).read_text("utf-8-sig").splitlines()
    except (OSError, ValueError):
        # It may be a mistyped address, so it is not repeated.
        raise UsageError(
            "--notify: one is neither an address, such as mailto://..., nor a readable UTF-8 file of them."
        ) from None
    if not (addresses := [text for line in lines if (text := line.strip().strip("\"'")) and text[0] != "#"]):
        raise UsageError(f"--notify {given}: it holds no address. Put one on each line.")
    yield from addresses


def _destination(number: int, address: str) -> Destination:
    import apprise

    # By default, messages would link to apprise's logos on the web.
    asset = apprise.AppriseAsset(app_id="Seaglint", app_desc="Seaglint", app_url="", async_mode=False)
    asset.image_url_mask = asset.image_url_logo = ""
    service, scheme = apprise.Apprise(asset=asset), _SCHEME.match(address)
    name = f"address {number}" + (f" ({scheme[1].lower()})" if scheme else "")
    with libraries_muted():
        if not (scheme and service.add([address])):
            raise UsageError(f"--notify: {name} is not understood. Write it as apprise's manual shows.")
    key = hashlib.pbkdf2_hmac("sha256", address.encode(errors="replace"), b"seaglint", 100_000, 4).hex()
    return Destination(name, key, service)
