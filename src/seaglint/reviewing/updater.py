"""Keeps the maps up to date behind the desk, so that no verdict waits for them."""

import threading
from pathlib import Path
from typing import Self

from seaglint.errors import SeaglintError
from seaglint.progress import log
from seaglint.scanning.verdicts.refresh import refresh

PAUSE_S = 0.4
"""The page shows the next slick first."""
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
        self.wake()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        closing = False
        while not closing:
            self._woken.wait(WATCH_S)
            closing = self._closed.wait(PAUSE_S)
            self._woken.clear()
            if self._closed.is_set():
                self.wake()
            try:
                problems = refresh(self.maps)
            except (SeaglintError, OSError) as error:
                problems = [str(error)]
            problem = f"The verdicts are stored, but some maps are behind. {problems[0]}" if problems else ""
            if problem and problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
