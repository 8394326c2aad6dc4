"""Join the user's Ray cluster for the length of a job. Nothing here can start a cluster."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from types import ModuleType
from urllib.parse import urlsplit

from seaglint.errors import SeaglintError, UsageError

ANSWER_WITHIN_S = 3
_RAY_SETTINGS = {
    # Or Ray swaps a loopback address for the one that routes to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Or, under `uv run`, it uploads the working folder, scenes and all.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Or it asks another service at the address for minutes.
    "RAY_NUM_REDIS_GET_RETRIES": "2",
}
"""Ray reads these when it is first imported."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be connected to `address`, with standard output shut to Ray. A connection found open stays open."""
    ray = _import_ray()
    with ExitStack() as stack:
        # Ray prints the deaths of workers and nodes to standard output, whatever its settings.
        stack.enter_context(redirect_stdout(sys.stderr))
        if ray.is_initialized():
            _refuse_another(address, ray.get_runtime_context().gcs_address)
        else:
            stack.callback(ray.shutdown)
            _connect(ray, address)
        yield


def _import_ray() -> ModuleType:
    before = {name: os.environ[name] for name in _RAY_SETTINGS if name in os.environ}
    os.environ.update(_RAY_SETTINGS | before)
    try:
        return import_module("ray")
    except ImportError as error:
        raise SeaglintError(
            '--cluster needs Ray. Install it with: pip install "seaglint[cluster]"'
        ) from error
    finally:
        for name in _RAY_SETTINGS.keys() - before:
            del os.environ[name]


def _connect(ray: ModuleType, address: str) -> None:
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            # Ray itself is slow to give up on a closed port.
            socket.create_connection(_host_and_port(address), ANSWER_WITHIN_S).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise SeaglintError(
            f"--cluster {address}: no Ray cluster answers ({' '.join(str(error).split()).rstrip('.')}). Give "
            "the address that `ray start --head` printed, on a machine that has joined it."
        ) from error
    if on_sigterm not in (None, signal.getsignal(signal.SIGTERM)):
        signal.signal(signal.SIGTERM, on_sigterm)


def _refuse_another(address: str, joined: str) -> None:
    if address in ("auto", joined):
        return
    (host, port), (joined_host, joined_port) = _host_and_port(address), _host_and_port(joined)
    if port != joined_port or socket.gethostbyname(host) not in (joined_host, "127.0.0.1"):
        raise UsageError(
            f"--cluster {address}: this program is already connected to {joined}. "
            "Give that address, or call ray.shutdown() first."
        )


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and not parts.username:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(
        f'--cluster "{address}": give the head node as HOST:PORT, such as 10.0.0.1:6379, or auto.'
    )
