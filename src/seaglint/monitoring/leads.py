"""`monitor --ais`: find the leads of new scans, and those of earlier scans as their AIS arrives."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from seaglint.archive.archive import Archive
from seaglint.archive.folder import file_states
from seaglint.attribution.ais.files import ais_files
from seaglint.attribution.run import Attribution
from seaglint.attribution.scene import SceneSearch
from seaglint.exports.refresh import refresh


@dataclass
class LeadFinder:
    archive: Archive
    folder: Path
    attribution: Callable[[], Attribution]
    """Called in each round, so that renewed files of wind and currents are read again."""
    _searches: dict[str, tuple[str, SceneSearch]] = field(default_factory=dict)
    _unreadable: dict[Path, str] = field(default_factory=dict)
    """The state of each file that could not be read. It is tried again when it changes."""

    def update(self, only: Collection[str] | None = None) -> tuple[list[str], list[str]]:
        """Gives the scans whose leads have changed, and the problems of files that could not be read."""
        archive, stamps = self.archive, self.archive.stamps(only)
        names = [scan.name for scan in archive.listed if scan.name in stamps]
        moved = {name for name in names if self._has_other_slicks(name, stamps[name])}
        files = [file for file in ais_files([self.folder]) if self._unreadable.get(file) != _state(file)]
        run, searches = self.attribution(), [self._searches[name][1] for name in names]
        renewed = run.read(searches, files)[0] | moved
        self._unreadable |= {file: _state(file) for file in run.problems}
        changed = list(run.store([one for one in searches if one.name in renewed], files))
        if changed:
            refresh(archive, only)
        return changed, list(run.problems.values())

    def _has_other_slicks(self, name: str, stamp: str) -> bool:
        """Whether it has a slick that no leads were looked for."""
        if name in self._searches and self._searches[name][0] == stamp:
            return False
        scan = self.archive.reviewed(name)
        self._searches[name] = stamp, SceneSearch.of(scan)
        ids = (slick.finding.id for slick in scan.standing_slicks)
        return any(one not in scan.leads.slicks or scan.has_other_outline(one) for one in ids)


def _state(file: Path) -> str:
    return file_states(file.parent, [file.name])
