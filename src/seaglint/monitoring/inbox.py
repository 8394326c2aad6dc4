"""The scenes in a folder that others copy into, once they are whole."""

import os
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef, find_scenes

SETTLE_S = 5.0
"""A scene is taken once none of its files has changed for this long."""
STALLED_S = 3600
"""A zip that lacks its end is taken to be still on its way, until it has not changed for this long."""
States = dict[Path, tuple[int, int, int]]


@dataclass
class Inbox:
    folder: Path
    read_options: ReadOptions
    _listed: tuple[States, list[SceneRef]] = field(default_factory=lambda: ({}, []))

    def whole_scenes(self) -> list[SceneRef]:
        if not self.folder.is_dir():
            raise SeaglintError(f"--inbox {self.folder}: the folder is gone. Check that its disk is mounted.")
        before = self._states()
        if before != self._listed[0]:
            found = find_scenes(self.folder, self.read_options).scenes if before else []
            self._listed = before, [scene for scene in found if scene.files]
            # A file server's clock may differ from ours, so changes are watched for, not dated.
            time.sleep(SETTLE_S if self._listed[1] else 0)
        now = self._states()
        changed = {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}
        changed |= {folder for path in changed for folder in path.parents}
        scenes = self._listed[1]
        whole = [
            one
            for one in scenes
            if changed.isdisjoint(map(Path.resolve, (one.path, *one.files))) and _has_its_end(one.path)
        ]
        if len(whole) < len(scenes):
            log.info("Scenes that are still being copied, and wait: %d.", len(scenes) - len(whole))
        return whole

    def _states(self) -> States:
        states = {}
        for folder, _, names in os.walk(self.folder):
            for path in (Path(folder, name) for name in names):
                with suppress(OSError):
                    stat = path.stat()
                    states[path.resolve()] = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return states


def _has_its_end(path: Path) -> bool:
    if path.suffix.lower() != ".zip" or zipfile.is_zipfile(path):
        return True
    return time.time() - path.stat().st_ctime > STALLED_S
