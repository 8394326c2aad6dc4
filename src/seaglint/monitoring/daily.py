"""The daily message: what was scanned, how much could be seen, and what failed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from seaglint.archive.archive import Archive, Listing
from seaglint.archive.journal import Event
from seaglint.errors import SeaglintError
from seaglint.exports.text_summary import time_text
from seaglint.monitoring.destinations import Message
from seaglint.monitoring.outbox import Outbox
from seaglint.readers.dates import TIME_FORMAT
from seaglint.reports.page import printable
from seaglint.scenes.options import OSM, SceneOptions
from seaglint.summaries.coverage import Coverage

DAILY, ROUND_FAILED = "daily message", "round failed"
LISTED = 20


def queue_daily_message(outbox: Outbox, options: SceneOptions, began: float) -> None:
    """Once on each day of UTC. It tells of all since the last one or, if it is the first, since `began`."""
    archive, now = outbox.archive, datetime.now(UTC)
    last = archive.journal.last_event(DAILY)
    if last and datetime.fromtimestamp(last.time, UTC).date() == now.date():
        return
    since = last.time if last else began
    scans = [scan for scan in archive.listed if scan.scanned_at >= since]
    failures = [failure.problem for when, failure in archive.journal.failures() if when >= since]
    failures += dict.fromkeys(event.content for event in archive.journal.events(ROUND_FAILED, since=since))
    failures += [f"Messages that could not be sent yet: {len(outbox.waiting)}."] * bool(outbox.waiting)
    lines = [
        f"Since {time_text(datetime.fromtimestamp(since, UTC).strftime(TIME_FORMAT))}:",
        f"Passes scanned: {len(scans)}",
        *_listed([f"{time_text(scan.time)}, {scan.name}" for scan in scans]),
        *_seen(archive, scans, options),
        f"Failures: {len(failures)}",
        *_listed(failures),
        "No message about a slick does not mean that the sea is clean.",
    ]
    title = f"Seaglint daily report, {now:%Y-%m-%d}: passes {len(scans)}, failures {len(failures)}"
    outbox.queue_text(Message(title, "\n".join(map(printable, lines))), Event(DAILY, ""))


def _seen(archive: Archive, scans: Sequence[Listing], options: SceneOptions) -> Iterator[str]:
    coverage = Coverage.of(options.area, options.land == OSM and bool(scans)) if options.area else None
    seen, slicks, analysed_km2 = coverage.nothing if coverage else None, 0, 0.0
    for listing in scans:
        with suppress(SeaglintError):
            scan = archive.reviewed(listing.name)
            slicks += len(scan.standing_slicks)
            analysed_km2 += scan.record.area_km2.judged if scan.record.area_km2 else 0
            if coverage and seen:
                seen |= coverage.seen_in(scan)
    yield f"Slicks of either grade: {slicks}"
    if coverage and seen:
        yield f"Share of the area's sea where oil could show: {coverage.share(seen.could_show_oil):.0%}"
    else:
        yield f"Sea analysed: {analysed_km2:,.0f} km²"


def _listed(items: Sequence[str]) -> Iterator[str]:
    yield from (f"  {item}" for item in items[:LISTED])
    if len(items) > LISTED:
        yield f"  and {len(items) - LISTED} more"
