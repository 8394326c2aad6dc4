"""The `seaglint` command: its subcommands, and how errors reach the user."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from seaglint import __version__
from seaglint.errors import SeaglintError, UsageError
from seaglint.options import flatten_groups
from seaglint.progress import log

COMMANDS = (
    *(
        "demo",
        "scan",
        "monitor",
        "review",
        "sources",
        "summarise",
        "train",
        "predict",
        "evaluate",
        "crossvalidate",
    ),
    *("chips", "audit", "discover", "ablate", "export", "simulate", "info"),
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command()(flatten_groups()(getattr(import_module(f"seaglint.cli.{name}"), name)))


@app.callback(invoke_without_command=True)
def seaglint(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Tell what a radar (SAR) image of the sea shows, or answer "unknown"."""
    if version:
        typer.echo(f"seaglint {__version__}")
        raise typer.Exit


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar stands in for sys.stderr, to keep messages above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tables are UTF-8 wherever they go, and a file's name may be in any script.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    atexit.register(gc.freeze)  # Collecting a process that is about to end takes a third of a second.
    # A batch scheduler's SIGTERM unwinds as Ctrl-C does, so that scratch files are removed.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _run()
    except SeaglintError as error:
        log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        named = isinstance(error.filename, str | bytes | os.PathLike)
        problem = (f"{os.fsdecode(error.filename)}: " if named else "") + str(error.strerror or error)
        log.error("Error: %s. Check the path, its permissions and the free space.", problem)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _run() -> None:
    try:
        app(prog_name="seaglint")
    finally:
        try:
            print(end="", flush=True)
        except OSError as error:
            # Python would try once more as it exits, and print a traceback of its own.
            sys.stdout = None
            if isinstance(error, BrokenPipeError):
                sys.exit(1)
            raise OSError(error.errno, error.strerror, "standard output") from error
