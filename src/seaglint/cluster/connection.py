"""Join the user's Ray cluster for the length of a job. Nothing here can start a cluster."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from urllib.parse import urlsplit

from seaglint.errors import SeaglintError, UsageError
from seaglint.model.options import PredictOptions

ANSWER_WITHIN_S = 3
_HTTP2_PREFACE, _SETTINGS_FRAME = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"


def without_network(predict_options: PredictOptions) -> PredictOptions:
    """For promises and settings, which are alike on all devices. Asked so, the model opens no network."""
    return replace(predict_options, device="torch-cpu")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be connected to `address`, with standard output shut to Ray. A connection found open stays open."""
    if not find_spec("ray"):
        raise SeaglintError('--cluster needs Ray. Install it with: pip install "seaglint[cluster]"')
    import ray

    with ExitStack() as stack:
        # Ray prints the deaths of workers and nodes to standard output, whatever its settings.
        stack.enter_context(redirect_stdout(sys.stderr))
        if ray.is_initialized():
            _refuse_another(address, ray.get_runtime_context().gcs_address)
        else:
            stack.callback(ray.shutdown)
            _connect(address)
        yield


def _connect(given: str) -> None:
    import ray
    from ray._private import ray_constants, services

    # Left on, the first has Ray swap a loopback address for the one that routes to a public name server,
    # and the second uploads the working folder, scenes and all, under `uv run`.
    switches = ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV")
    before = {name: getattr(ray_constants, name, False) for name in switches}
    vars(ray_constants).update(dict.fromkeys(switches, False))
    try:
        address = str(services.canonicalize_bootstrap_address(given)) if given == "auto" else given
        # Ray itself takes minutes to give up in either case.
        _knock(address)
        if not services.find_gcs_addresses():
            raise SeaglintError(
                f"--cluster {given}: this machine is not part of the cluster. Run the command on one that "
                f"is, or join it with: ray start --address={address} --num-cpus=0 --num-gpus=0"
            )
        on_sigterm = signal.getsignal(signal.SIGTERM)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        if on_sigterm not in (None, signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, on_sigterm)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise SeaglintError(f"--cluster {given}: {cause}. Check the cluster with `ray status`.") from error
    finally:
        vars(ray_constants).update(before)


def _knock(address: str) -> None:
    """Raise unless a gRPC server, as a cluster's head is, answers at `address`."""
    try:
        with socket.create_connection(_host_and_port(address), ANSWER_WITHIN_S) as connection:
            if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
                return
            connection.sendall(_HTTP2_PREFACE)
            if connection.recv(9)[3:4] != _SETTINGS_FRAME:
                raise ConnectionError("another service is there")
    except OSError as error:
        raise SeaglintError(
            f"--cluster {address}: no Ray cluster answers ({error.strerror or error}). "
            "Give the address that `ray start --head` printed."
        ) from error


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
