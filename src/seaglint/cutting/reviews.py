"""Labels from analysts' verdicts, with the scan that says how their scene was read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from seaglint.archive.archive import Archive
from seaglint.archive.entries import LOOKALIKE, Subject
from seaglint.archive.folder import EDITABLE_LISTS, is_scan
from seaglint.archive.reviewed import ReviewedScan
from seaglint.catalogues.catalogue import CatalogueOptions
from seaglint.catalogues.inputs import identify_scene, path_of, recorded_scene, same_input
from seaglint.errors import SeaglintError, UsageError
from seaglint.exports.refresh import open_scans
from seaglint.findings.record import InputRecord, ScanRecord, Settings
from seaglint.labels.annotations import Annotation, LabelFile, as_reviewed, label_text, read_annotations
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef
from seaglint.readers.vectors.layers import VectorSource, is_path


class _Model(BaseModel):
    size_px: int
    background: tuple[str, ...] = ()


class SourceScan(BaseModel):
    """As much of scan.json as a tiles.geojson carries along, or more."""

    model: _Model
    settings: Settings
    input: InputRecord | None = None
    time: str | None = None

    def scenes_among(self, refs: Sequence[SceneRef]) -> list[int]:
        """The index of its scene: where it was scanned, or else wherever its content is."""
        assert self.input
        fitting = [n for n, ref in enumerate(refs) if ref.part == self.input.part]
        if found := [
            n for n in fitting if path_of(refs[n]) == self.input.path and (refs[n].files or refs[n].remote)
        ]:
            return found
        for index in (n for n in fitting if not self.time or refs[n].time in (None, self.time)):
            with suppress(SeaglintError, OSError):
                if same_input(self.input, self.time, identify_scene(refs[index]), refs[index].time):
                    return [index]
        return []


def read_labels(source: VectorSource, label_field: str | None) -> list[LabelFile]:
    """A file of shapes; or each reviewed scan of a folder, or of that in which a table of slicks lies."""
    if not is_path(source):
        return [read_annotations(source, label_field)]
    path, folder = Path(source), Path(source).parent
    of_scans = path.name in EDITABLE_LISTS and not label_field and folder.is_dir()
    if path.is_dir() or (of_scans and any(map(is_scan, [folder, *folder.iterdir()]))):
        if not (files := list(_reviews(path if path.is_dir() else folder, with_tiles=path.is_dir()))):
            raise SeaglintError(
                f"{path}: nothing in it is confirmed, dismissed or relabelled. Review it first."
            )
        return files
    file = read_annotations(path, label_field)
    first, name = file.annotations[0], folder.resolve().name
    if not file.scan and first.correction and first.scene == name and is_scan(folder):
        # A GIS may drop the scan's settings from the file.
        record = Archive(folder.resolve().parent, writable=False).record(name)
        file = replace(file, scan=record.model_dump(include={"model", "settings"}))
    return [file]


def scan_of(file: LabelFile) -> SourceScan | None:
    try:
        return SourceScan.model_validate(file.scan) if file.scan and file.annotations[0].correction else None
    except ValueError as error:
        raise SeaglintError(f"{file.file}: the record of its scan is damaged. Scan again.") from error


def scanned_scenes(files: Sequence[LabelFile], source: CatalogueOptions) -> tuple[list[SceneRef], list[str]]:
    """The scenes of reviewed scans, and the problem of each that is no longer where and as it was."""
    refs, problems = [], []
    for file in files:
        if not ((scan := scan_of(file)) and scan.input):
            raise UsageError(f"{file.file} does not say where its scenes are. Name them before --labels.")
        try:
            refs.append(recorded_scene(ScanRecord.model_validate(file.scan), Path(file.file), source))
        except UsageError:
            raise
        except SeaglintError as error:
            log.warning("%s", error)
            problems.append(str(error))
    return list(dict.fromkeys(refs)), problems


def _reviews(maps: Path, with_tiles: bool) -> Iterator[LabelFile]:
    found, problems = open_scans([maps])
    for problem in problems:
        log.warning("%s", problem)
    for archive, names in found:
        copies = archive.scans.keys() - {scan.name for scan in archive.listed} if len(names) > 1 else set()
        for name in (name for name in names if name not in copies and archive.has_entries(name)):
            scan, folder = archive.reviewed(name), str(archive.maps / name)
            annotations = [*_slicks(scan, folder), *_tiles(scan, folder, with_tiles)]
            if any(annotation.label for annotation in annotations):
                yield LabelFile(folder, annotations, scan.record.as_json())


def _slicks(scan: ReviewedScan, folder: str) -> Iterator[Annotation]:
    dismissed = [feature for feature in scan.lookalikes if feature.review.state == LOOKALIKE]
    for reviewed in (*scan.slicks, *dismissed):
        slick, review = reviewed.finding, reviewed.review
        found = slick.label if slick.assessment.kind == "slick" else scan.labels.slick_classes[0]
        annotation = _annotation(scan, folder, slick, review.label)
        yield as_reviewed(annotation, found, review.state, slick.assessment.grade == "A")


def _tiles(scan: ReviewedScan, folder: str, with_labels: bool) -> Iterator[Annotation]:
    """Even without their labels, tiles keep background chips off the scan's findings."""
    for reviewed in scan.tiles:
        tile = reviewed.finding
        yield replace(
            _annotation(scan, folder, tile, reviewed.review.label if with_labels else ""),
            answer=tile.label,
            tile_id=tile.id,
            tile_km=scan.record.settings.tile_km,
            centre=(tile.prediction.lon or 0, tile.prediction.lat or 0),
        )


def _annotation(scan: ReviewedScan, folder: str, subject: Subject, label: str) -> Annotation:
    where, record = f"{folder}, {subject.id}", scan.record
    return Annotation(
        folder, where, subject.outline, label_text(label), record.scene, record.time or "", True
    )
