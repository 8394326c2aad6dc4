"""`scan --cluster`. Workers send files back as bytes: only the caller chooses folders and writes them."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from seaglint.cluster.connection import connected, without_network
from seaglint.cluster.shared_files import SharedFile
from seaglint.errors import UsageError
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.progress import log
from seaglint.scanning.batch import Outcomes
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.job import ScanJob, SceneResult, plan_job, problem_of
from seaglint.scanning.record import ScanRecord
from seaglint.scanning.scanner import Scanner, ScanOutput
from seaglint.scenes import coastline
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions

Task = tuple[ScanJob, SharedFile]


@dataclass(frozen=True)
class Delivery:
    output: ScanOutput
    files: Mapping[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path) -> ScanRecord:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        return self.output.record


@dataclass(frozen=True)
class Scanning:
    """A worker's duty: from a scene to its delivery, or to its problem."""

    tile_km: float
    options: SceneOptions
    predict_options: PredictOptions
    land: SharedFile | None
    memory_bytes: int = 1_200_000_000

    def prepare(self) -> None:
        if self.options.land == OSM:
            coastline.start()

    def __call__(self, model: Model, task: Task, scratch: Path) -> Delivery | str:
        job, file = task
        options = replace(self.options, land=str(self.land.path)) if self.land else self.options
        try:
            if problem := file.problem() or (self.land and self.land.problem()):
                return f"{job.path}: {problem}"
            scanner = Scanner(model, self.tile_km, options, self.predict_options)
            output = scanner.scan(file.path, job.provenance)
            problem = _as_typed(output.record.problem, file.path, job.path)
            output = replace(output, record=output.record.model_copy(update={"problem": problem}))
            if job.folder is None:
                return Delivery(ScanOutput(output.record, output.layers))
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                record = output.write(Path(folder))
                files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
            return Delivery(ScanOutput(record, {}), files)
        except Exception as error:
            return _as_typed(problem_of(job.path, error), file.path, job.path)


def scan_on(
    address: str, scanner: Scanner, inputs: Sequence[SceneInput], out: Path | None, overwrite: bool
) -> Outcomes:
    """Each input's place and result, as they finish."""
    if not isinstance(scanner.model, Model):
        raise UsageError("A cluster runs only Seaglint's own models. Leave out cluster.")
    with connected(address):
        from seaglint.cluster.pool import ATTEMPTS, Pool

        planner = replace(scanner, predict_options=without_network(scanner.predict_options))
        tasks, reserved = dict[int, Task](), set[Path]()
        for place, scene in enumerate(inputs):
            job = plan_job(planner, scene, out, overwrite, reserved)
            if isinstance(job, SceneResult):
                yield place, job
                continue
            tasks[place] = job, SharedFile.of(job.path)
            reserved.update([job.folder] if job.folder else [])
        if not tasks:
            return
        options = scanner.options
        land = None if options.land in (OSM, NO_LAND) else SharedFile.of(Path(options.land))
        duty = Scanning(scanner.tile_km, options, scanner.predict_options, land)
        with closing(Pool(scanner.model, duty)) as pool:
            tickets = {pool.submit(task): place for place, task in tasks.items()}
            while tickets:
                if not (ticket := pool.step()):
                    continue
                place, job = tickets.pop(ticket), ticket.task[0]
                log.info("Scene %d of %d: %s", len(inputs) - len(tickets), len(inputs), job.path)
                lost = (
                    f"{job.path}: {ATTEMPTS} workers died while scanning it, perhaps for want of memory. "
                    "Scan it in parts, with --bbox."
                )
                yield place, _stored(job, ticket.outcome or lost)


def _stored(job: ScanJob, outcome: Delivery | str) -> SceneResult:
    if isinstance(outcome, str):
        return job.failed(outcome)
    try:
        return job.store(outcome.output, outcome.write)
    except OSError as error:
        return job.failed(problem_of(job.path, error))


def _as_typed(problem: str, sent: Path, typed: Path) -> str:
    return f"{typed}{problem.removeprefix(str(sent))}" if problem.startswith(f"{sent}: ") else problem
