"""One scene's way through a scan: its folder, its failures and its result, here or on a cluster."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError, UsageError
from seaglint.maps.geojson import Feature
from seaglint.progress import log
from seaglint.scanning import folder as scan_folder
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.record import FailedScene, FileRecord, Provenance, ScanRecord
from seaglint.scanning.scanner import Scanner, ScanOutput


@dataclass(frozen=True, repr=False)
class SceneResult:
    """One scene's outcome. With a folder, the features are read from it when asked for."""

    record: ScanRecord | FailedScene
    folder: Path | None = None
    skipped: bool = False
    """Whether an earlier call had already finished it."""
    layers: Mapping[str, list[Feature]] = field(default_factory=dict)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of scan.json."""
        return self.record.as_json()

    @property
    def name(self) -> str:
        return self.record.scene

    @property
    def status(self) -> str:
        """`done`, `no sea` or `failed`."""
        return self.record.status

    @property
    def problem(self) -> str:
        return self.record.problem

    @property
    def tiles(self) -> list[Feature]:
        """Every tile, as a GeoJSON feature."""
        return self._layer(scan_folder.TILES)

    @property
    def features(self) -> list[Feature]:
        """The findings: neighbouring tiles of a class, merged."""
        return self._layer(scan_folder.FEATURES)

    def __repr__(self) -> str:
        return f"<SceneResult {self.name}: {self.problem or self.status}>"

    def _layer(self, name: str) -> list[Feature]:
        return (scan_folder.read_features(self.folder / name) if self.folder else self.layers.get(name)) or []


@dataclass(frozen=True)
class ScanJob:
    """A scene that is yet to be scanned."""

    path: Path
    provenance: Provenance
    folder: Path | None

    def run(self, scanner: Scanner) -> SceneResult:
        try:
            output = scanner.scan(self.path, self.provenance)
            return self.store(output, output.write)
        except Exception as error:
            return self.failed(problem_of(self.path, error))

    def store(self, output: ScanOutput, write: Callable[[Path], ScanRecord]) -> SceneResult:
        if self.folder is None:
            return SceneResult(output.record, layers=output.layers)
        return SceneResult(scan_folder.replace_scan(self.folder, write), self.folder)

    def failed(self, problem: str) -> SceneResult:
        return _failed(self.path, self.provenance.scene, problem)


def plan_job(
    scanner: Scanner, scene: SceneInput, out: Path | None, overwrite: bool, reserved: Container[Path] = ()
) -> ScanJob | SceneResult:
    """What there is to do, or the result if there is nothing. `reserved` folders await other scenes."""
    name = scene.names[0]
    try:
        if not scene.path.exists():
            raise SeaglintError(f"{scene.path}: no such file or folder. Check the path.")
        provenance = scanner.provenance(scene.path, name)
        folder = scan_folder.choose_folder(out, scene.names, provenance.input, reserved) if out else None
        name = folder.name if folder else name
        if folder and not overwrite and (record := scan_folder.finished(folder, provenance)):
            log.info("%s is already finished.", folder)
            return SceneResult(record, folder, skipped=True)
        return ScanJob(scene.path, provenance.model_copy(update={"scene": name}), folder)
    except Exception as error:
        return _failed(scene.path, name, problem_of(scene.path, error))


def problem_of(path: Path, error: Exception) -> str:
    """One line for any error, except that of a wrong call, which is raised again: it ends the batch."""
    if isinstance(error, UsageError):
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


def _failed(path: Path, name: str, problem: str) -> SceneResult:
    source = FileRecord(path=str(path.resolve()))
    return SceneResult(FailedScene(scene=name, status="failed", problem=problem, input=source))
