"""The top folder's lists. Each scan's part of them is cached, so rewriting them reads no scan."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seaglint.archive.archive import Archive
from seaglint.archive.folder import FINDINGS, SCENES, SLICK_KML, SLICK_TABLE, SLICKS, SOURCES, TRACKS
from seaglint.exports.fields import SCENE_COLUMNS, SLICK_COLUMNS, Fields, record_fields
from seaglint.exports.geojson import feature_lines, write_lines
from seaglint.exports.kml import placemarks, write_kml
from seaglint.exports.layers import ScanLayers
from seaglint.exports.leads import SOURCE_COLUMNS, source_rows, track_features
from seaglint.exports.queue import lookalike_rows, queue_rows
from seaglint.tables.write import row_text, save_table

QUEUE, LOOKALIKE_QUEUE, _ALERTS = "queue", "look-alike queue", "alerts"


def list_parts(layers: ScanLayers) -> dict[str, bytes]:
    """A scan's part of each list, by the kind under which it is cached."""
    findings = list(zip(layers.regions, layers.features, strict=True))
    alerts = [(r.alert.score or 0, feature) for r, feature in findings if r.alert and r.alerted]
    table = "".join(row_text(SLICK_COLUMNS, slick["properties"]) + "\n" for slick in layers.slicks)
    return {
        SCENES: json.dumps(layers.scene_row()).encode(),
        SLICKS: feature_lines(layers.slicks),
        SLICK_TABLE: table.encode(),
        SOURCES: "".join(row_text(SOURCE_COLUMNS, row) + "\n" for row in source_rows(layers.scan)).encode(),
        TRACKS: feature_lines(track_features(layers.scan)),
        SLICK_KML: placemarks(layers.slicks),
        FINDINGS: feature_lines(feature for region, feature in findings if not region.alerted),
        _ALERTS: json.dumps(
            [(score, feature_lines([feature]).decode()) for score, feature in alerts]
        ).encode(),
        QUEUE: json.dumps(queue_rows(layers.scan)).encode(),
        LOOKALIKE_QUEUE: json.dumps(lookalike_rows(layers.scan)).encode(),
    }


def write_lists(folder: Path, archive: Archive, names: Sequence[str]) -> None:
    """`names` are the scans to list. Their parts must be in the cache."""
    cache = archive.cache
    alerts = sorted(
        (alert for part in cache.each(_ALERTS, names) for alert in json.loads(part)), key=lambda a: -a[0]
    )
    write_lines(folder / FINDINGS, [*(line.encode() for _, line in alerts), *cache.each(FINDINGS, names)])
    write_lines(folder / SLICKS, cache.each(SLICKS, names))
    write_kml(folder / SLICK_KML, cache.each(SLICK_KML, names))
    _write_table(folder / SLICK_TABLE, SLICK_COLUMNS, cache.each(SLICK_TABLE, names))
    if archive.journal.has_leads() or any(cache.each(SOURCES, names)):
        _write_table(folder / SOURCES, SOURCE_COLUMNS, cache.each(SOURCES, names))
        write_lines(folder / TRACKS, cache.each(TRACKS, names))
    scenes = sorted(_scene_rows(archive, names), key=lambda timed: timed[0])
    save_table(folder / SCENES, SCENE_COLUMNS, [row for _, row in scenes])


def _write_table(path: Path, columns: Sequence[str], parts: Iterable[bytes]) -> None:
    save_table(path, columns, [])
    with path.open("ab") as table:
        table.writelines(parts)


def _scene_rows(archive: Archive, names: Sequence[str]) -> Iterator[tuple[float, Fields]]:
    """Each with the time of its scan, or of the attempt that failed."""
    for name, problem in archive.damaged.items():
        yield 0, {"scene": name, "status": "failed", "problem": problem}
    for name, row in zip(names, archive.cache.each(SCENES, names), strict=True):
        yield archive.scans[name].scanned_at, json.loads(row)
    for time, failure in archive.journal.failures():
        yield time, record_fields(failure)
