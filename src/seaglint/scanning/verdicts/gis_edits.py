"""Verdicts that were typed into a scan's files, in a GIS or a spreadsheet."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from seaglint.errors import SeaglintError
from seaglint.maps.geojson import Feature
from seaglint.progress import log
from seaglint.scanning.verdicts.parse import ReviewLabels, as_text, id_of, parse_review
from seaglint.scanning.verdicts.store import Verdict, current_verdict, login_name, timestamp

FIELDS = ("review", "reviewed_label", "note", "reviewer", "reviewed_at")


def edited_verdict(
    row: Mapping[str, Any], subject: Feature, given: Sequence[Verdict], labels: ReviewLabels, saved_at: str
) -> Verdict | None:
    """What `row` says of `subject` beyond the verdicts already `given`, in a file saved at `saved_at`.

    A row is compared with the verdict that its `reviewed_at` names, and not with the latest. So a file that
    is out of date, after a kill or because a GIS held it open, withdraws nothing.
    """
    review, label, note, reviewer, time = (as_text(row.get(name)) for name in FIELDS)
    # A spreadsheet writes times its own way, so a dated row that repeats its reviewer's verdict is that one.
    if time and any((one.decision, one.reviewer) == ((review, label, note), reviewer) for one in given):
        return None
    time = _normal(time)
    named = [verdict for verdict in given if verdict.reviewed_at == time and not verdict.undoes]
    if not (review or label or note or named) or any(one.decision == (review, label, note) for one in named):
        return None
    if (word := parse_review(review)) is None:
        log.warning('%s: review is "%s". Write confirmed, lookalike or unsure.', id_of(subject), review)
        return None
    # Where only one of the two fields was changed, the other is left over from the earlier verdict.
    if named and word != named[-1].review and label == named[-1].reviewed_label:
        label = ""
    elif named and word == named[-1].review and label and label != named[-1].reviewed_label:
        word = ""
    try:
        decision = (*labels.resolve(subject, word, label), note)
    except SeaglintError as error:
        log.warning("%s", error)
        return None
    if named and reviewer == named[-1].reviewer:
        reviewer = ""
    # A time that names no verdict here came with a scan from another folder of maps.
    time = time if time and not named else saved_at
    taken = (one for one in given if one.reviewed_at == time or one is current_verdict(given))
    if any(one.decision == decision for one in taken) or not (any(decision) or current_verdict(given)):
        return None
    return Verdict(subject, *decision, reviewer or login_name(), time, "gis")


def _normal(time: str) -> str:
    """A GIS writes times back in its own way."""
    try:
        parsed = datetime.fromisoformat(time.replace("/", "-"))
    except ValueError:
        return ""
    return timestamp(parsed.replace(tzinfo=parsed.tzinfo or UTC))
