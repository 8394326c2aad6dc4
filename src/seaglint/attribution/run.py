"""Find the leads of every slick in some scans, and store them in their archive."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from seaglint.archive.archive import Archive
from seaglint.archive.folder import file_states
from seaglint.attribution.ais.files import read_ais
from seaglint.attribution.ais.kept import KeptAis, no_reports
from seaglint.attribution.ais.nearby import Nearby
from seaglint.attribution.drift import DriftFiles
from seaglint.attribution.scene import SceneSearch, find_leads
from seaglint.detection.platforms import Platforms
from seaglint.errors import SeaglintError
from seaglint.progress import log, track


@dataclass
class Attribution:
    """One run. A file that was read for a scan before is not read again."""

    archive: Archive
    platforms: Platforms | None
    """None takes those that each scan was made with."""
    drift: DriftFiles
    problems: dict[Path, str] = field(default_factory=dict)
    """Why a file could not be read, for each that could not."""

    def __post_init__(self) -> None:
        self._kept = KeptAis.of(self.archive.cache)

    def read(self, searches: Sequence[SceneSearch], files: Sequence[Path]) -> tuple[set[str], list[Path]]:
        """Gives the scans for which there is something new, and the files with no rows near any scan."""
        kept, renewed, far = self._kept, set[str](), []
        for path in files:
            key = _key(path)
            # Once it is known what a file covers, it is read only for scans within that.
            wanting = [
                one
                for one in searches
                if one.windows
                and kept.read.get(one.name, {}).get(key) != one.checksum
                and (key not in kept.extents or one.hours_in(kept.extents[key]))
            ]
            try:
                renewed |= self._read(path, key, wanting) if wanting else set()
            except SeaglintError as error:
                self.problems[path] = str(error)
                continue
            if not any(
                len(kept.reports(one.name, key)) for one in searches if key in kept.read.get(one.name, ())
            ):
                far.append(path)
        return renewed, far

    def store(self, searches: Sequence[SceneSearch], files: Sequence[Path]) -> Iterator[str]:
        """Find and store each scan's leads. Yields the names of those whose leads have changed."""
        given = set(map(_key, files))
        for search in track(searches, "Finding leads", len(searches)):
            scan, keys = self.archive.reviewed(search.name), self._files_for(search, given)
            reports = pd.concat([no_reports(), *(self._kept.reports(search.name, key) for key in keys)])
            listed = self.platforms
            platforms = listed.standing_at(scan.record.time) if listed else scan.result.findings.platforms
            leads = find_leads(
                scan, reports, [self._kept.extents[key] for key in keys], platforms, self.drift
            )
            if (leads := scan.leads_after(leads)) != scan.leads:
                self.archive.store_leads(scan, leads)
                yield search.name
        for problem in self.drift.problems.values():
            log.warning("%s Some slicks were fitted without it.", problem)

    def _read(self, path: Path, key: str, searches: Sequence[SceneSearch]) -> set[str]:
        log.info("Reading %s", path)
        read = read_ais(path, Nearby([one.windows for one in searches]))
        reports = {searches[index].name: own for index, own in read.reports.items()}
        covered = [one for one in searches if one.name in reports or one.hours_in(read.extent)]
        self._kept.add(key, read.extent, reports, {one.name: one.checksum for one in covered})
        return {one.name for one in covered}

    def _files_for(self, search: SceneSearch, given: set[str]) -> list[str]:
        """Those that were given, and those of earlier runs that cover hours which the given ones do not."""
        kept = self._kept
        hours = {key: search.hours_in(kept.extents[key]) for key in kept.read.get(search.name, {})}
        now = set[tuple[int, int]]().union(*(hours[key] for key in hours.keys() & given))
        paths = {json.loads(key)[0] for key in hours.keys() & given}
        replaced = {key for key in hours.keys() - given if hours[key] <= now or json.loads(key)[0] in paths}
        if replaced:
            kept.forget(search.name, replaced)
        return sorted(hours.keys() - replaced)


def searches_in(archive: Archive, names: Sequence[str]) -> list[SceneSearch]:
    return [SceneSearch.of(archive.reviewed(name)) for name in track(names, "Opening scans", len(names))]


def _key(path: Path) -> str:
    real = path.resolve()
    return json.dumps([str(real), file_states(real.parent, [real.name])])
