"""The message about one slick."""

from collections.abc import Iterator

from seaglint.archive.reviewed import Reviewed, ReviewedScan
from seaglint.exports.kml import kml_document, placemarks
from seaglint.exports.layers import ScanLayers
from seaglint.exports.leads import lead_lines
from seaglint.exports.slick_picture import slick_picture
from seaglint.exports.text_summary import position_text, time_text
from seaglint.findings.slick import Slick
from seaglint.monitoring.destinations import Message
from seaglint.reports.page import printable

GRADES = {"A": "A, a likely slick", "B": "B, a possible slick"}


def slick_message(scan: ReviewedScan, reviewed: Reviewed[Slick], is_follow_up: bool = False) -> Message:
    """A follow-up tells of a lead that was found after the first message."""
    slick, measures = reviewed.finding, reviewed.finding.measures
    position = position_text(measures.lon, measures.lat)
    own = [one for one in ScanLayers(scan).slicks if one["properties"]["slick_id"] == slick.id]
    attachments = {"slick.kml": b"".join(kml_document([placemarks(own)]))}
    if picture := slick_picture(scan, slick):
        attachments = {"slick.jpg": picture} | attachments
    title = (
        f"Suspected {slick.label} slick, grade {slick.assessment.grade}: {measures.area_m2 / 1e6:,.1f} km² "
        f"at {position}"
    )
    if is_follow_up:
        title = f"A lead for the slick at {position}, of {time_text(scan.record.time)}"
    return Message(printable(title), "\n".join(map(printable, _lines(scan, slick))), attachments)


def _lines(scan: ReviewedScan, slick: Slick) -> Iterator[str]:
    measures = slick.measures
    yield f"Time: {time_text(scan.record.time)}"
    yield f"Position: {position_text(measures.lon, measures.lat)} ({measures.lat:.4f}, {measures.lon:.4f})"
    yield (
        f"Size: {measures.area_m2 / 1e6:,.2f} km², {measures.length_m / 1000:,.1f} km long"
        + ", and it runs off the scene" * measures.runs_off_scene
    )
    yield "Wind: not known" if measures.wind_ms is None else f"Wind: {measures.wind_ms:.1f} m/s"
    yield f"Grade: {GRADES[slick.assessment.grade]}"
    yield f"slick_id: {slick.id}"
    if leads := list(lead_lines(scan, slick.id)):
        yield from ("", *leads, "A lead is a place to ask, and no proof.", "")
    yield "Radar shows smoothed sea, and cannot tell what smoothed it. Look at the picture before you act."
