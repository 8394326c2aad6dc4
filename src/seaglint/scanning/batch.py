"""Scan many scenes, say what became of each, and list them in the output folder."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from seaglint.progress import log
from seaglint.scanning.index import write_index
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.job import ScanJob, SceneResult, plan_job
from seaglint.scanning.record import FailedScene, ScanRecord
from seaglint.scanning.scanner import Scanner

Outcomes = Generator[tuple[int, SceneResult], None, None]
"""Each input's index and result, as they finish."""


def scan_here(scanner: Scanner, inputs: Sequence[SceneInput], out: Path | None, overwrite: bool) -> Outcomes:
    for index, scene in enumerate(inputs):
        log.info("Scene %d of %d: %s", index + 1, len(inputs), scene.path)
        job = plan_job(scanner, scene, out, overwrite)
        yield index, job.run(scanner) if isinstance(job, ScanJob) else job


def collect(outcomes: Outcomes, out: Path | None) -> list[SceneResult]:
    """The results in the inputs' order. Those that finished are listed even if the batch is interrupted."""
    finished: dict[int, SceneResult] = {}
    try:
        with closing(outcomes):
            for index, result in outcomes:
                finished[index] = result
                _announce(result.record)
    finally:
        results = [finished[index] for index in sorted(finished)]
        if out and results:
            write_index(out, [result.record for result in results])
    return results


def _announce(record: ScanRecord | FailedScene) -> None:
    if record.problem or isinstance(record, FailedScene):
        log.warning("%s", record.problem)
        return
    if record.input.kind == "raster" and record.settings.units == "auto":
        log.info("%s: values were taken as %s; --units overrides that.", record.scene, record.units)
    for warning in record.warnings:
        log.warning("%s: %s", record.scene, warning)
