"""Scan many scenes into one folder, which other runs may be writing to as well."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from seaglint.errors import SeaglintError, SetupError, UsageError
from seaglint.filesystem import locked
from seaglint.output_folder import LOCK
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef
from seaglint.scanning.analysis.scanner import Scanner
from seaglint.scanning.catalogue import Catalogue, refuse_other_scan
from seaglint.scanning.folder import is_whole
from seaglint.scanning.index import write_index
from seaglint.scanning.record import FailedScene, FileRecord, Provenance, ScanRecord
from seaglint.scanning.replace_files import replacing
from seaglint.scanning.scene_files import ScanOutput
from seaglint.scanning.scene_result import SceneResult, SceneResults
from seaglint.scanning.verdicts.refresh import import_all_edits, refresh_scans

Outcomes = Generator[tuple[int, SceneResult], None, None]
"""Each input's index and result, as they finish."""


@dataclass(frozen=True)
class ScanJob:
    scene: SceneRef
    provenance: Provenance
    folder: Path | None


class FolderTaken(SeaglintError):
    """Another run has put another scene in the folder that was chosen."""


class Batch:
    def __init__(self, scanner: Scanner, out: Path | None, overwrite: bool) -> None:
        self.scanner, self.out, self._overwrite = scanner, out, overwrite
        self._catalogue = Catalogue(out)

    def plan(self, scene: SceneRef) -> ScanJob | SceneResult:
        """What there is to do, or the result if there is nothing."""
        name = None
        try:
            provenance = self.scanner.provenance(scene)
            name = self._catalogue.name_for(provenance)
            provenance = provenance.model_copy(update={"scene": name})
            if finished := self._finished(provenance):
                return finished
        except Exception as error:
            return self._failed(scene, name, problem_of(scene.path, error))
        self._catalogue.planned[name] = provenance
        return ScanJob(scene, provenance, self.out and self.out / name)

    def store(self, job: ScanJob, output: ScanOutput, write: Callable[[Path], ScanRecord]) -> SceneResult:
        """`write` puts the output's files in the folder that it is given."""
        if job.folder is None:
            return SceneResult(output.record, layers=output.layers)
        with locked(job.folder.parent / LOCK):
            self._catalogue.refresh()
            if self._catalogue.name_for(job.provenance) != job.folder.name:
                raise FolderTaken(f"{job.folder}: another run wrote there meanwhile. Repeat the command.")
            if finished := self._finished(job.provenance):
                return finished
            with replacing(job.folder, job.scene.files) as scratch:
                record = write(scratch)
            self._catalogue.refresh()
        return SceneResult(record, job.folder)

    def failed(self, job: ScanJob, problem: str) -> SceneResult:
        return self._failed(job.scene, job.provenance.scene, problem)

    def collect(self, outcomes: Outcomes) -> SceneResults:
        """The results in the inputs' order. Those that finished are listed even if the batch is stopped."""
        finished: dict[int, SceneResult] = {}
        if self.out:
            import_all_edits(self.out)
        try:
            with closing(outcomes):
                for index, result in outcomes:
                    finished[index] = result
                    _announce(result.record)
        finally:
            results = SceneResults(finished[index] for index in sorted(finished))
            # A scene whose earlier scan still stands keeps that one's row.
            listed = {r.name: r.record for r in results if r.folder or r.name not in self._catalogue.stored}
            if self.out and listed:
                for problem in refresh_scans(self.out):
                    log.warning("%s", problem)
                write_index(self.out, list(listed.values()))
        return results

    def _finished(self, asked: Provenance) -> SceneResult | None:
        """Raises if the folder holds another scan of the scene."""
        record = self._catalogue.stored.get(asked.scene)
        if not (self.out and record) or self._overwrite:
            return None
        refuse_other_scan(folder := self.out / asked.scene, record, asked)
        if not is_whole(folder, record):
            return None
        older = " by an earlier version; --overwrite adds its slicks" if record.format_version == 1 else ""
        log.info("%s is already finished%s.", folder, older)
        return SceneResult(record, folder, skipped=True)

    def _failed(self, scene: SceneRef, name: str | None, problem: str) -> SceneResult:
        path, stored = str(scene.path.resolve()), self._catalogue.stored
        name = name or next((name for name, record in stored.items() if record.input.path == path), None)
        name = name or self._catalogue.free_name(scene.name, path + scene.part)
        return SceneResult(
            FailedScene(scene=name, status="failed", problem=problem, input=FileRecord(path=path))
        )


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
