"""A scan in a few lines of text: its slicks, and where nothing is ruled out."""

from collections import Counter
from collections.abc import Iterator

from seaglint.archive.known_faults import rescan_advice
from seaglint.archive.reviewed import Reviewed, ReviewedScan
from seaglint.exports.coverage import area_seen, left_out, where_oil_could_not_show
from seaglint.exports.layers import ScanLayers
from seaglint.findings.record import Areas, ScanRecord
from seaglint.findings.slick import Slick
from seaglint.readers.dates import is_day
from seaglint.results import UNKNOWN

LISTED_SLICKS = 10


def text_summary(layers: ScanLayers) -> str:
    scan, record, areas = layers.scan, layers.scan.record, layers.scan.record.area_km2
    lines = [f"{scan.name}: {_headline(scan, areas) if areas else record.status}", *_slicks(scan)]
    if areas:
        lines += [*_other_findings(layers), *_coverage(record, areas)]
    if scan.earlier:
        lines.append(f"Earlier verdicts, on outlines that this scan does not have: {len(scan.earlier)}.")
    return "\n  ".join(filter(None, [*lines, rescan_advice(record)]))


def position_text(lon: float, lat: float) -> str:
    return f"{abs(lat):.3f}°{'NS'[lat < 0]} {abs(lon):.3f}°{'EW'[lon < 0]}"


def time_text(time: str | None) -> str:
    if time is None:
        return "not known"
    return f"{time}, hour not known" if is_day(time) else f"{time[:10]} {time[11:16]} UTC"


def _headline(scan: ReviewedScan, areas: Areas) -> str:
    slicks, hidden = [slick.finding for slick in scan.standing_slicks], where_oil_could_not_show(areas)
    if not (slicks or scan.record.has_outlines):
        return "slicks were not outlined"
    kinds = Counter(
        f"of grade {slick.assessment.grade}" if slick.assessment.grade else f"{slick.origin} in review"
        for slick in slicks
    )
    counted = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    found = f"{_many(len(slicks), 'slick')} ({counted})" if slicks else "no slick found"
    return f"{found}, but {hidden}" if hidden else found


def _slicks(scan: ReviewedScan) -> Iterator[str]:
    standing = scan.standing_slicks
    yield from map(_slick, standing[:LISTED_SLICKS])
    if len(standing) > LISTED_SLICKS:
        yield f"and {len(standing) - LISTED_SLICKS} more"
    if len(scan.slicks) > len(standing):
        yield f"Dismissed in review: {len(scan.slicks) - len(standing)}."
    if count := scan.record.counts and scan.record.counts.not_assessed:
        yield f"Not assessed: {_many(count, 'dark feature')} in unfamiliar sea."


def _slick(reviewed: Reviewed[Slick]) -> str:
    slick, measures = reviewed.finding, reviewed.finding.measures
    return (
        f"{slick.assessment.grade or '+'}  {slick.label}, {measures.area_m2 / 1e6:,.2f} km², "
        f"{measures.length_m / 1000:,.1f} km long, "
        f"at {position_text(measures.lon, measures.lat)}"
        + ("" if measures.wind_ms is None else f", wind {measures.wind_ms:.0f} m/s")
        + (", runs off the scene" if measures.runs_off_scene else "")
        + (f" ({reviewed.review.state})" if reviewed.review.state else "")
    )


def _other_findings(layers: ScanLayers) -> Iterator[str]:
    scan, record = layers.scan, layers.scan.record
    slick_classes, tiles = record.model.slick_classes, scan.result.findings.tiles
    noted = (tile.label for tile in tiles if tile.label_note and tile.label == tile.prediction.best_class)
    for label, count in Counter(label for label in noted if label in slick_classes).items():
        yield f"Like {label}, but with no slick to outline: {_many(count, 'tile')}. Check in the report."
    told = {
        *(slick.finding.label for slick in scan.standing_slicks),
        *slick_classes,
        UNKNOWN,
        *record.model.background,
    }
    others = Counter(region.label for region in layers.regions if region.label not in told)
    if others:
        yield f"Other findings: {', '.join(f'{count} {label}' for label, count in others.items())}."
    if watched := record.settings.watch:
        alerts = sum(region.alerted for region in layers.regions)
        names = watched.replace(";", " or ")
        yield f"Findings with an alert for {names}: {alerts}. An alert also marks weak signs."


def _coverage(record: ScanRecord, areas: Areas) -> Iterator[str]:
    yield area_seen(record, areas)
    if reasons := "; ".join(left_out(record, areas)):
        yield f"Not analysed: {reasons}."
    parts = [f"{areas.judged:,.0f} km² of sea analysed"]
    share = (record.counts and record.counts.unknown_share) or 0
    if unknown := share * areas.judged if areas.unknown is None else areas.unknown:
        parts.append(f"{unknown:,.0f} km² of that is unknown, so oil is not ruled out there")
    if areas.too_dark is None:
        parts.append("sea too dark to show oil: not known")
    if areas.too_calm is None or areas.too_rough is None:
        parts.append("wind not known")
    else:
        parts.append(
            f"{areas.too_calm:,.0f} km² too calm and {areas.too_rough:,.0f} km² too rough to show oil"
        )
    yield "; ".join(parts) + "."


def _many(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
