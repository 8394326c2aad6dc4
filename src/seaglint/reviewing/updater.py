"""Keeps the maps up to date behind the review page, so that no verdict waits for them.

The work is done in a second process: over 1,000 scans it takes seconds, and in a thread it would hold the
interpreter's lock against the page's requests. That process ends when its input does, after a kill too.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from seaglint.errors import SeaglintError
from seaglint.progress import log
from seaglint.scanning.verdicts.refresh import refresh

BEHIND = "The verdicts are stored, but some maps are behind."
FIRST_PAUSE_S, PAUSE_S = 3, 0.4
"""The page opens, or shows the next slick, first."""
WATCH_S = 30
"""How often it looks for verdicts typed in a GIS."""


class Updater:
    def __init__(self, maps: Path) -> None:
        self.maps, self.problem = maps, ""
        self._woken, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def wake(self) -> None:
        self._woken.set()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        self._woken.wait(FIRST_PAUSE_S)
        command, pipe = [sys.executable, "-P", "-m", __name__, str(self.maps)], subprocess.PIPE
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with subprocess.Popen(
            command, 0, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
        ) as worker:
            assert worker.stdin and worker.stdout
            while True:
                self._woken.clear()
                closing = self._closed.is_set()
                with suppress(OSError):
                    worker.stdin.write(b"\n")
                self._report(json.loads(worker.stdout.readline() or '["Run seaglint review again."]'))
                if closing:
                    return
                self._woken.wait(WATCH_S)
                self._closed.wait(PAUSE_S)

    def _report(self, problems: list[str]) -> None:
        problem = f"{BEHIND} {problems[0]}" if problems else ""
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def _work(maps: Path) -> None:
    """Refresh for each line of standard input, and answer with the problems."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    for _ in sys.stdin:
        try:
            problems = refresh(maps)
        except (SeaglintError, OSError) as error:
            problems = [str(error)]
        with suppress(BrokenPipeError):
            os.write(1, json.dumps(problems[:1]).encode() + b"\n")


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
