"""Keep libraries from logging addresses, which can hold tokens and passwords."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = ("urllib3.connectionpool", "urllib3.connection", "urllib3.util.retry", "apprise")
_muted = ContextVar("muted", default=False)


@contextmanager
def libraries_muted() -> Iterator[None]:
    """Only in this thread, so the rest of the user's program still logs its own requests."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_heard)
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def _is_heard(record: logging.LogRecord) -> bool:
    return not _muted.get()
