"""The rows of sources.csv, and the features of tracks.geojson."""

from collections.abc import Iterator

from seaglint.archive.reviewed import ReviewedLead, ReviewedScan
from seaglint.exports.fields import Fields
from seaglint.exports.geojson import Feature, feature
from seaglint.findings.geometry import line_on_earth

SOURCE_COLUMNS = (
    *("slick_id", "rank", "kind", "mmsi", "name", "score", "strength", "reason", "answer", "covered_h"),
    *("age_min_h", "age_max_h", "drift_ms", "drift_towards_deg", "lon", "lat", "target_id"),
    *("review", "reviewer", "reviewed_at", "scene", "time"),
)
OTHER_OUTLINE = "These leads are for an earlier outline. Run `seaglint sources` again."


def source_rows(scan: ReviewedScan) -> Iterator[Fields]:
    """A row for each lead of each standing slick. A slick with no lead has a row with its answer."""
    for slick in (one.finding for one in scan.standing_slicks):
        found = scan.leads.slicks.get(slick.id)
        shared: Fields = {"slick_id": slick.id, "scene": scan.name, "time": scan.record.time}
        shared |= {"answer": answer_of(scan, slick.id), "covered_h": found.covered_h if found else None}
        leads = scan.leads_of(slick.id)
        yield from (shared | lead_fields(lead) for lead in leads)
        if found and not leads:
            yield shared | {"reason": found.answer}


def track_features(scan: ReviewedScan) -> Iterator[Feature]:
    for slick in (one.finding for one in scan.standing_slicks):
        for one in scan.leads_of(slick.id):
            if len(one.lead.track) > 1:
                about = {
                    "slick_id": slick.id,
                    **lead_fields(one),
                    "scene": scan.name,
                    "time": scan.record.time,
                }
                yield feature(line_on_earth(one.lead.track), about)


def answer_of(scan: ReviewedScan, slick_id: str) -> str:
    """Empty if no source was looked for."""
    if not (found := scan.leads.slicks.get(slick_id)):
        return ""
    return f"{found.answer} {OTHER_OUTLINE}" if scan.has_other_outline(slick_id) else found.answer


def lead_fields(one: ReviewedLead) -> Fields:
    lead, decision = one.lead, one.decision
    return {
        "rank": one.rank,
        "kind": lead.kind,
        "mmsi": lead.id if lead.kind == "vessel" else None,
        "name": lead.name,
        "score": lead.score,
        "strength": "strong" if lead.strong else "weak",
        "reason": lead.reason,
        **dict(zip(("age_min_h", "age_max_h"), lead.ages_h or (None, None), strict=True)),
        "drift_ms": lead.drift_ms,
        "drift_towards_deg": lead.drift_towards_deg,
        "lon": lead.place[0],
        "lat": lead.place[1],
        "target_id": lead.id if lead.kind == "unidentified" else None,
        "review": decision.review if decision else "",
        "reviewer": decision.author if decision else "",
        "reviewed_at": decision.time if decision else "",
    }


def lead_lines(scan: ReviewedScan, slick_id: str, most: int = 3) -> Iterator[str]:
    """For a terminal or a message. None if no source was looked for."""
    if answer := answer_of(scan, slick_id):
        yield answer
    for one in scan.leads_of(slick_id)[:most]:
        review = f", {one.decision.review}" if one.decision else ""
        strength = "Strong" if one.lead.strong else "Weak"
        yield f"{strength} lead{review}: {one.lead.title}, score {one.lead.score:.2f}. {one.lead.reason}"
