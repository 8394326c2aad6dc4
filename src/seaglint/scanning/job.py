"""One scene's way through a scan: its folder, its failures and its result, here or on a cluster."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError, UsageError
from seaglint.maps.geojson import Feature
from seaglint.progress import log
from seaglint.scanning import folder as scan_folder
from seaglint.scanning.inputs import SceneInput
from seaglint.scanning.scanner import Scanned, Scanner


@dataclass(frozen=True)
class SceneResult:
    """One scene's outcome. With a folder, the features are read from it when asked for."""

    summary: Mapping[str, Any] = field(repr=False)
    """The content of scan.json."""
    folder: Path | None = None
    skipped: bool = False
    """Whether an earlier call had already finished it."""
    held: Mapping[str, list[Feature]] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return str(self.summary["scene"])

    @property
    def status(self) -> str:
        """`done`, `no sea` or `failed`."""
        return str(self.summary["status"])

    @property
    def problem(self) -> str:
        return str(self.summary["problem"])

    @property
    def tiles(self) -> list[Feature]:
        """Every tile, as a GeoJSON feature."""
        return self._features(scan_folder.TILES)

    @property
    def features(self) -> list[Feature]:
        """The findings: neighbouring tiles of a class, merged."""
        return self._features(scan_folder.FEATURES)

    def __repr__(self) -> str:
        return f"<SceneResult {self.name}: {self.problem or self.status}>"

    def _features(self, name: str) -> list[Feature]:
        return (scan_folder.read_features(self.folder / name) if self.folder else self.held.get(name)) or []


@dataclass(frozen=True)
class Due:
    """A scene that is yet to be scanned."""

    path: Path
    name: str
    heading: Mapping[str, Any]
    folder: Path | None

    def result(self, scanned: Scanned, write: Callable[[Path], None]) -> SceneResult:
        if self.folder is None:
            held = {scan_folder.TILES: scanned.tiles, scan_folder.FEATURES: scanned.features}
            return SceneResult(scanned.summary, held=held)
        scan_folder.replace_scan(self.folder, write)
        return SceneResult(scanned.summary, self.folder)


def scan_one(scanner: Scanner, scene: SceneInput, out: Path | None, overwrite: bool) -> SceneResult:
    due = planned(scanner, scene, out, overwrite)
    if isinstance(due, SceneResult):
        return due
    try:
        scanned = scanner.scan(due.path, due.name, due.heading)
        return due.result(scanned, scanned.write)
    except Exception as error:
        return failed(due.path, due.name, problem_of(due.path, error))


def planned(
    scanner: Scanner, scene: SceneInput, out: Path | None, overwrite: bool, promised: Container[Path] = ()
) -> Due | SceneResult:
    """What there is to do, or the result if there is nothing. `promised` folders await other scenes."""
    name = scene.names[0]
    try:
        if not scene.path.exists():
            raise SeaglintError(f"{scene.path}: no such file or folder. Check the path.")
        heading = scanner.heading(scene.path)
        folder = scan_folder.choose_folder(out, scene.names, heading["input"], promised) if out else None
        name = folder.name if folder else name
        if folder and not overwrite and (summary := scan_folder.finished(folder, heading)):
            log.info("%s is already finished.", folder)
            return SceneResult(summary, folder, skipped=True)
        return Due(scene.path, name, heading, folder)
    except Exception as error:
        return failed(scene.path, name, problem_of(scene.path, error))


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


def failed(path: Path, name: str, problem: str) -> SceneResult:
    source = {"path": str(path.resolve())}
    return SceneResult({"scene": name, "status": "failed", "problem": problem, "input": source})


def announced(result: SceneResult) -> SceneResult:
    if result.problem:
        log.warning("%s", result.problem)
    elif result.summary["input"]["kind"] == "raster" and result.summary["settings"]["units"] == "auto":
        log.info("%s: values were taken as %s; --units overrides that.", result.name, result.summary["units"])
    for warning in result.summary.get("warnings", []):
        log.warning("%s: %s", result.name, warning)
    return result
