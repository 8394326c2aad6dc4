"""Write a scan's files as its verdicts have them."""

import io
import json
from zipfile import BadZipFile, ZipFile

from seaglint.errors import SeaglintError
from seaglint.maps.class_raster import write_classes
from seaglint.maps.geojson import write_features
from seaglint.scanning.folder import (
    CLASSES,
    FEATURES,
    LOOKALIKES,
    REPORT,
    SLICKS,
    TARGETS,
    TILES,
    UNMATCHED,
    read_features,
    tiles_member,
)
from seaglint.scanning.pages.format1 import read_picture
from seaglint.scanning.pages.picture import PICTURE, UNREVIEWED
from seaglint.scanning.pages.report import legend_colours, write_report
from seaglint.scanning.replace_files import updating
from seaglint.scanning.verdicts.redraw import ClassMap, regrouped, repainted
from seaglint.scanning.verdicts.reviewed import ReviewedScan


def rewrite(scan: ReviewedScan) -> None:
    folder, record, last = scan.folder, scan.record, scan.verdicts[-1].number
    layers = {SLICKS: scan.slicks, LOOKALIKES: scan.lookalikes, TILES: scan.tiles}
    # A file that says the same already stays as its user saved it.
    changed = {name: features for name, features in layers.items() if features != scan.files[name]}
    if not changed and record.last_verdict == last:
        return
    if scan.unmatched or (folder / UNMATCHED).exists():
        changed[UNMATCHED] = scan.unmatched
    try:
        archive = ZipFile(io.BytesIO(picture := read_picture(folder)))
        base = ClassMap.read(archive.read(UNREVIEWED[CLASSES]))
        changed[FEATURES] = regrouped(json.loads(archive.read(UNREVIEWED[FEATURES]))["features"], base, scan)
        codes, legend = repainted(base, scan)
        added = legend[len(base.legend) :]
        colours = [*base.colours, *map(legend_colours(record, sorted(added)).__getitem__, added)]
        names = {str(code): name for code, name in enumerate(legend, 1)}
        with updating(folder, last_verdict=last, legend=names) as scratch:
            for name, features in changed.items():
                write_features(scratch / name, features, tiles_member(record) if name == TILES else None)
            write_classes(scratch / CLASSES, (codes, base.crs, base.transform), legend, colours)
            layers[TARGETS] = read_features(folder / TARGETS) or []
            write_report(scratch / REPORT, record, layers | changed, archive)
            if not (folder / PICTURE).exists():
                (scratch / PICTURE).write_bytes(picture)
    except BadZipFile as error:
        raise SeaglintError(
            f"{folder / PICTURE} is missing or damaged. Scan the scene again, with --overwrite."
        ) from error
