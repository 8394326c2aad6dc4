"""What identifies a scan's input, be it a file or a catalogue's item, and finding it again."""

from pathlib import Path

from seaglint.catalogues.catalogue import Catalogue, CatalogueOptions
from seaglint.catalogues.local_files import identify_local, recorded_file, same_content
from seaglint.catalogues.slices import Slice
from seaglint.errors import SeaglintError
from seaglint.findings.record import InputRecord, ScanRecord
from seaglint.readers.scene import SceneRef


def identify_scene(scene: SceneRef) -> InputRecord:
    source = (
        InputRecord(**scene.remote.origin, checksum=scene.checksum) if scene.remote else identify_local(scene)
    )
    return source.model_copy(update={"mission": scene.mission}) if scene.mission else source


def path_of(scene: SceneRef) -> str:
    """As its record would have it."""
    return str(scene.remote.origin["path"] if scene.remote else scene.path.resolve())


def same_input(
    first: InputRecord, first_time: str | None, second: InputRecord, second_time: str | None
) -> bool:
    """Whether both have one content or, if either is a catalogue's, are the same slice of a pass."""
    if first.catalogue or second.catalogue:
        one, other = Slice.of_scan(first, first_time), Slice.of_scan(second, second_time)
        return bool(one and other and one.is_same(other))
    return same_content(first, second)


def recorded_scene(
    record: ScanRecord, folder: Path, options: CatalogueOptions = CatalogueOptions()
) -> SceneRef:
    """The scene of the scan in `folder`, if it is still where and as it was."""
    if not record.input.catalogue:
        return recorded_file(record, folder)
    from seaglint.catalogues.passes import scene_by_id

    try:
        return scene_by_id(Catalogue.of_scan(record.input.catalogue, options), record.input.path)
    except SeaglintError as error:
        raise type(error)(f"{folder}: {error}") from None
