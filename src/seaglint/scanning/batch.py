"""Scan many scenes into one folder, which other runs may be writing to as well."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seaglint.archive.archive import Archive
from seaglint.archive.known_faults import rescan_advice
from seaglint.archive.reviewed import ReviewedScan
from seaglint.catalogues.inputs import path_of, same_input
from seaglint.errors import SeaglintError, SetupError, UsageError
from seaglint.exports.refresh import refresh
from seaglint.filesystem import locked
from seaglint.findings.record import FailedScene, InputRecord, Provenance, ScanRecord
from seaglint.output_folder import LOCK
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef
from seaglint.scanning.scanner import Scanned, Scanner
from seaglint.scanning.scene_folders import SceneFolders, refuse_other_scan
from seaglint.scanning.scene_result import SceneResult, SceneResults

Outcomes = Generator[tuple[int, SceneResult], None, None]
"""Each input's index and result, as they finish."""


@dataclass(frozen=True)
class ScanJob:
    scene: SceneRef
    provenance: Provenance
    name: str
    """Of its folder."""
    stored: bool
    """Whether the result will be."""
    asked_at: float


class FolderTaken(SeaglintError):
    """Another run has put another scene in the folder that was chosen."""


class Batch:
    def __init__(self, scanner: Scanner, out: Archive | None, overwrite: bool) -> None:
        self.scanner, self._overwrite = scanner, overwrite
        self._archive = out
        self._folders, self._problems, self._last_asked_at = SceneFolders(self._archive), set[str](), 0.0

    def plan(self, scene: SceneRef) -> ScanJob | SceneResult:
        """What there is to do, or the result if there is nothing."""
        # Each is later than the one before, however coarse the clock, so that scenes.csv keeps their order.
        name, self._last_asked_at = None, max(time.time(), self._last_asked_at + 1e-5)
        try:
            provenance = self.scanner.provenance(scene)
            name = self._folders.name_for(provenance)
            provenance = self._as_in_folder(provenance, name)
            if finished := self._finished(provenance, name):
                return finished
        except Exception as error:
            return self._failed(scene, name, problem_of(scene.path, error), self._last_asked_at)
        self._folders.planned[name] = provenance
        return ScanJob(scene, provenance, name, self._archive is not None, self._last_asked_at)

    def store(self, job: ScanJob, scanned: Scanned) -> SceneResult:
        archive, name, result = self._archive, job.name, replace(scanned.result, scanned_at=job.asked_at)
        if archive is None:
            return SceneResult(name, result.record, partial(ReviewedScan, name, result))
        with locked(archive.maps / LOCK):
            # What was typed into the earlier scan's files is imported while that scan still stands.
            self._warn(refresh(archive, [name]))
            if self._folders.name_for(job.provenance) != name:
                raise FolderTaken(
                    f"{archive.maps / name}: another run wrote there meanwhile. Repeat the command."
                )
            if finished := self._finished(job.provenance, name):
                return finished
            earlier = len(archive.reviewed(name).earlier) if name in archive.scans else 0
            archive.store(name, result, scanned.pixels)
            archive.journal.add_attempt(result.record.input.path, result.record.input.part, None)
            self._warn(refresh(archive, [name]))
            if (lost := len(archive.reviewed(name, result).earlier) - earlier) > 0:
                log.warning(
                    "%s: slicks or tiles that were reviewed, and that this scan does not have: %d. "
                    "`seaglint review` lists them under Earlier verdicts.",
                    name,
                    lost,
                )
        return SceneResult(name, result.record, partial(archive.reviewed, name), archive.maps / name)

    def failed(self, job: ScanJob, problem: str) -> SceneResult:
        return self._failed(job.scene, job.name, problem, job.asked_at)

    def collect(self, outcomes: Outcomes) -> SceneResults:
        """The results in the inputs' order. Those that finished are listed even if the batch is stopped."""
        finished: dict[int, SceneResult] = {}
        try:
            self._refresh()
            with closing(outcomes):
                for index, result in outcomes:
                    finished[index] = result
                    _announce(result.record)
        finally:
            self._refresh()
        return SceneResults(finished[index] for index in sorted(finished))

    def _refresh(self) -> None:
        if self._archive:
            self._warn(refresh(self._archive))

    def _warn(self, problems: Iterable[str]) -> None:
        for problem in problems:
            if problem not in self._problems:
                self._problems.add(problem)
                log.warning("%s", problem)

    def _as_in_folder(self, asked: Provenance, name: str) -> Provenance:
        """A rescan keeps the names that its verdicts know it by, even if its folder was renamed."""
        stored = self._folders.stored.get(name)
        if not (self._archive and stored):
            return asked.model_copy(update={"scene": name})
        known = {"scene": stored.scene_id.name}
        formers = [key for key in stored.products if key != asked.input.checksum]
        if formers and same_input(stored.input, stored.time, asked.input, asked.time):
            known["former_product"] = formers[0]
        return asked.model_copy(update=known)

    def _finished(self, asked: Provenance, name: str) -> SceneResult | None:
        """Raises if the folder holds another scan of the scene."""
        archive = self._archive
        if archive is None or name not in archive.scans or self._overwrite:
            return None
        refuse_other_scan(folder := archive.maps / name, record := archive.record(name), asked)
        if archive.scans[name].pixel_bytes and not archive.pixels(name):
            return None
        if advice := rescan_advice(record):
            log.warning("%s is skipped as finished, but %s", folder, advice)
        else:
            log.info("%s is already finished.", folder)
        archive.journal.add_attempt(asked.input.path, asked.input.part, None)
        return SceneResult(name, record, partial(archive.reviewed, name), folder, skipped=True)

    def _failed(self, scene: SceneRef, name: str | None, problem: str, asked_at: float) -> SceneResult:
        source, stored = InputRecord(path=path_of(scene), part=scene.part), self._folders.stored
        name = name or next((name for name, scan in stored.items() if scan.input.path == source.path), None)
        name = name or self._folders.free_name(scene.name, source.path + source.part)
        failure = FailedScene(scene=name, status="failed", problem=problem, input=source)
        # A scene whose earlier scan still stands keeps that one's row.
        if self._archive and name not in stored:
            with suppress(SeaglintError):  # A full disk may be the very cause.
                self._archive.journal.add_attempt(source.path, source.part, failure, asked_at)
        return SceneResult(name, failure)


def problem_of(path: Path, error: Exception) -> str:
    """One line for any error, except a wrong call or install, which is raised again: it ends the batch."""
    if isinstance(error, UsageError | SetupError):
        raise error
    if isinstance(error, SeaglintError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or path}: {error.strerror}. Check the permissions and the free space."
    if isinstance(error, MemoryError):
        return f"{path}: out of memory. Scan it in parts, with --bbox."
    # GDAL, PROJ and GEOS each have errors of their own, and one odd file must not end a batch.
    log.debug("%s", path, exc_info=error)
    return f"{path}: could not be scanned ({error!r}). Check that it opens in a GIS."


def _announce(record: ScanRecord | FailedScene) -> None:
    if record.problem or isinstance(record, FailedScene):
        log.warning("%s", record.problem)
        return
    if record.input.kind == "raster" and record.settings.units == "auto":
        log.info("%s: values were taken as %s; --units overrides that.", record.scene, record.units)
    for warning in record.warnings:
        log.warning("%s: %s", record.scene, warning)
    if record.model.alert_promise:
        log.info("%s: %s", record.scene, record.model.alert_promise)
