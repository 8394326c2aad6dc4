"""OpenStreetMap's land mask, kept in a child process.

Loading it takes seconds and holds the interpreter's lock throughout, so only another process can do that
while a scene is read. This file is also that process's program; it ends when its input is closed.
"""

import atexit
import subprocess
import sys
import threading
from functools import cache

import numpy as np
from numpy.typing import NDArray

_one_at_a_time = threading.Lock()


def start() -> None:
    """Begin loading the mask, without waiting for it."""
    with _one_at_a_time:
        _child()


def stop() -> None:
    """Give its memory back. It loads again when next asked."""
    with _one_at_a_time:
        if _child.cache_info().currsize:
            _child().kill()
            _child().communicate()
            _child.cache_clear()


def is_land(lon: NDArray[np.float64], lat: NDArray[np.float64]) -> NDArray[np.bool_]:
    with _one_at_a_time:
        child, answer = _child(), b""
        assert child.stdin and child.stdout
        try:
            child.stdin.write(lon.size.to_bytes(8))
            child.stdin.write(np.stack([lon, lat]).tobytes())
            child.stdin.flush()
            answer = child.stdout.read(lon.size)
        finally:
            if len(answer) != lon.size:
                child.kill()
                _child.cache_clear()
    if len(answer) != lon.size:
        raise BrokenPipeError("the land mask's process ended")
    return np.frombuffer(answer, bool).reshape(lon.shape)


@cache
def _child() -> "subprocess.Popen[bytes]":
    # A session of its own keeps Ctrl-C, which is meant for the parent, from printing a traceback here.
    child = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(child.wait)
    atexit.register(child.kill)
    return child


def _serve() -> None:
    from roaring_landmask import LandmaskProvider, RoaringMask

    mask = RoaringMask.new(LandmaskProvider.Osm)
    while count := int.from_bytes(sys.stdin.buffer.read(8)):
        lon, lat = np.frombuffer(sys.stdin.buffer.read(16 * count)).reshape(2, count)
        sys.stdout.buffer.write(mask.contains_many(lon, np.clip(lat, -89.99, 89.99)).tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
