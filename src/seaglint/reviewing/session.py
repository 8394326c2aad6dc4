"""One call of `review`: which kind of folder it has, and whether it serves a page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seaglint.errors import SeaglintError, UsageError
from seaglint.maps.geojson import Features
from seaglint.progress import log
from seaglint.reviewing.clusters import TABLE, ClusterReview
from seaglint.reviewing.scans import ScanReview
from seaglint.reviewing.server import serve
from seaglint.reviewing.updater import BEHIND, Updater
from seaglint.scanning.folder import SCENES, SLICKS, read_features
from seaglint.scanning.record import RECORD
from seaglint.scanning.verdicts.add import set_verdicts
from seaglint.scanning.verdicts.refresh import import_all_edits, own_scans, refresh
from seaglint.scanning.verdicts.store import login_name
from seaglint.tabular import Record, Tabular


@dataclass(frozen=True)
class Reviewed(Tabular):
    """A folder's slicks, or the rows of its clusters.csv. They are read when asked for."""

    scans: Sequence[Path] = ()
    rows: Sequence[Record] = field(default=(), repr=False)

    def records(self) -> Iterator[Record]:
        yield from self.rows
        for scan in self.scans:
            yield from Features(read_features(scan / SLICKS) or ()).records()


def review_folder(
    folder: Path,
    asked: Mapping[str, str] | None,
    note: str | None,
    reviewer: str | None,
    port: int,
    browser: bool,
) -> Reviewed:
    if not folder.is_dir():
        raise SeaglintError(f"{folder}: no such folder. Give the --out of `scan` or of `discover`.")
    if note is not None and not asked:
        raise UsageError("--note goes with the verdicts of --set. Add one.")
    asked = None if asked is None else {str(name): text or "" for name, text in asked.items()}
    maps, only = folder.resolve(), None
    if (maps / RECORD).is_file():
        if not (maps.parent / SCENES).is_file():
            raise SeaglintError(
                f"{folder} is one scene's, and verdicts are kept in the folder above. Put it in a folder of "
                "its own, and review that."
            )
        maps, only = maps.parent, maps.name
    if not (records := own_scans(maps, only)):
        return _name_clusters(folder, asked, port, browser)
    if not only and (linked := sorted({path.parent for path in maps.glob(f"*/{RECORD}")} - set(records))):
        log.warning(
            "Left out, as unfinished or linked out of %s: %s", folder, ", ".join(p.name for p in linked)
        )
    if asked is None:
        with Updater(maps) as updater:
            serve(ScanReview(maps, only, reviewer or login_name(), updater).site, port, browser)
    else:
        import_all_edits(maps)
        set_verdicts(records, asked, note, reviewer or login_name())
        if problems := refresh(maps):
            raise SeaglintError(f"{BEHIND} {problems[0]}")
    return Reviewed(list(records))


def _name_clusters(folder: Path, asked: Mapping[str, str] | None, port: int, browser: bool) -> Reviewed:
    if not (folder / TABLE).is_file():
        raise SeaglintError(f"{folder} holds no scan and no {TABLE}. Give the --out of `scan` or `discover`.")
    clusters = ClusterReview(folder)
    if asked is None:
        serve(clusters.site, port, browser)
    return Reviewed(rows=clusters.name_clusters(asked or {}))
