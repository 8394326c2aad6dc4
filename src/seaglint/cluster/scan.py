"""`scan --cluster`. Workers send files back as bytes: only the caller chooses folders and writes them."""

import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from seaglint.cluster.connection import connected, without_network
from seaglint.cluster.shared_files import SharedFile
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.progress import log
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.job import Due, SceneResult, failed, planned, problem_of
from seaglint.scanning.scanner import Scanned, Scanner
from seaglint.scenes import coastline
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions

Task = tuple[Due, SharedFile]


@dataclass(frozen=True)
class Delivery:
    scanned: Scanned
    files: Mapping[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)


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
        due, file = task
        options = replace(self.options, land=str(self.land.path)) if self.land else self.options
        try:
            if problem := file.problem() or (self.land and self.land.problem()):
                return f"{due.path}: {problem}"
            scanner = Scanner(model, self.tile_km, options, self.predict_options)
            scanned = scanner.scan(file.path, due.name, due.heading)
            scanned.summary["problem"] = _as_typed(scanned.summary["problem"], file.path, due.path)
            if due.folder is None:
                return Delivery(Scanned(scanned.summary, scanned.tiles, scanned.features))
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                scanned.write(Path(folder))
                files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
            return Delivery(Scanned(scanned.summary, [], []), files)
        except Exception as error:
            return _as_typed(problem_of(due.path, error), file.path, due.path)


def scan_on(
    address: str, scanner: Scanner, inputs: Sequence[SceneInput], out: Path | None, overwrite: bool
) -> Generator[tuple[int, SceneResult], None, None]:
    """Each input's place and result, as they finish."""
    with connected(address):
        from seaglint.cluster.pool import ATTEMPTS, Pool

        planner = replace(scanner, predict_options=without_network(scanner.predict_options))
        tasks, promised = dict[int, Task](), set[Path]()
        for place, scene in enumerate(inputs):
            due = planned(planner, scene, out, overwrite, promised)
            if isinstance(due, SceneResult):
                yield place, due
                continue
            tasks[place] = due, SharedFile.of(due.path)
            promised.update([due.folder] if due.folder else [])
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
                place, due = tickets.pop(ticket), ticket.task[0]
                log.info("Scene %d of %d: %s", len(inputs) - len(tickets), len(inputs), due.path)
                lost = (
                    f"{due.path}: {ATTEMPTS} workers died while scanning it, perhaps for want of memory. "
                    "Scan it in parts, with --bbox."
                )
                yield place, _stored(due, ticket.outcome or lost)


def _stored(due: Due, outcome: Delivery | str) -> SceneResult:
    if isinstance(outcome, str):
        return failed(due.path, due.name, outcome)
    try:
        return due.result(outcome.scanned, outcome.write)
    except OSError as error:
        return failed(due.path, due.name, problem_of(due.path, error))


def _as_typed(problem: str, sent: Path, typed: Path) -> str:
    return f"{typed}{problem.removeprefix(str(sent))}" if problem.startswith(f"{sent}: ") else problem
