"""`scan --cluster`. Workers send their results back: only the caller chooses folders and writes them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from seaglint.cluster.connection import connected
from seaglint.cluster.shared_files import SharedFile
from seaglint.errors import SeaglintError
from seaglint.model.model import Model
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef, scene_at
from seaglint.scanning.batch import Batch, Outcomes, ScanJob, problem_of
from seaglint.scanning.options import ScanOptions
from seaglint.scanning.scanner import Scanned, Scanner
from seaglint.scanning.scene_result import SceneResult
from seaglint.scenes.options import NO_LAND, OSM

Task = tuple[ScanJob, SharedFile]
MEMORY_BYTES = 1_200_000_000


@dataclass(frozen=True)
class Scanning:
    """A worker's job: from a scene to its result, or to its problem."""

    options: ScanOptions
    side_files: tuple[SharedFile, ...]
    """Of land and wind."""

    def __call__(self, model: Model, task: Task) -> Scanned | str:
        job, file = task
        scene = job.scene
        try:
            if problem := next(filter(None, (one.problem() for one in (file, *self.side_files))), ""):
                return f"{scene.path}: {problem}"
            here = (
                scene_at(file.path, scene.part, scene.time) if scene.array is scene.remote is None else scene
            )
            scanner = Scanner(model, self.options)
            read = scanner.read(here)
            read = replace(read, problem=_as_typed(read.problem, file.path, job.scene.path))
            return scanner.analyse(read, job.provenance, job.stored)
        except Exception as error:
            return _as_typed(problem_of(job.scene.path, error), file.path, job.scene.path)


def scan_on(address: str, batch: Batch, inputs: Sequence[SceneRef]) -> Outcomes:
    """Each input's index and result, as they finish."""
    model, options = batch.scanner.model, batch.scanner.options
    with connected(address):
        from seaglint.cluster.pool import ATTEMPTS, Pool

        tasks = dict[int, Task]()
        for index, scene in enumerate(inputs):
            job = batch.plan(scene)
            if isinstance(job, SceneResult):
                yield index, job
                continue
            tasks[index] = job, SharedFile(scene.path) if scene.remote else SharedFile.of(scene.path)
        if not tasks:
            return
        side_files = [SharedFile.of(options.wind.path)] if options.wind else []
        if options.scene.land not in (OSM, NO_LAND):
            side_files.append(land := SharedFile.of(Path(options.scene.land)))
            options = replace(options, scene=replace(options.scene, land=str(land.path)))
        scanning = Scanning(options, tuple(side_files))
        with closing(Pool(model, scanning, len(tasks), options.predict.device, MEMORY_BYTES)) as pool:
            sent = {pool.submit(task): index for index, task in tasks.items()}
            for reference in pool.finished(sent):
                index = sent.pop(reference)
                job = tasks[index][0]
                log.info("Scene %d of %d: %s", len(inputs) - len(sent), len(inputs), job.scene.path)
                lost = (
                    f"{job.scene.path}: {ATTEMPTS} workers died while scanning it, perhaps for want of "
                    "memory. Scan it in parts, with --bbox."
                )
                yield index, _stored(batch, job, pool.outcome(reference) or lost)


def _stored(batch: Batch, job: ScanJob, outcome: Scanned | str) -> SceneResult:
    if isinstance(outcome, str):
        return batch.failed(job, outcome)
    try:
        return batch.store(job, outcome)
    except (OSError, SeaglintError) as error:
        return batch.failed(job, problem_of(job.scene.path, error))


def _as_typed(problem: str, sent: Path, typed: Path) -> str:
    return f"{typed}{problem.removeprefix(str(sent))}" if problem.startswith(f"{sent}: ") else problem
