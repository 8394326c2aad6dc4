"""Add verdicts: from the review page, or with `--set`."""

from collections.abc import Mapping
from pathlib import Path

from seaglint.chips.class_names import match_label
from seaglint.errors import UsageError
from seaglint.maps.geojson import Feature
from seaglint.progress import log
from seaglint.scanning.record import ScanRecord
from seaglint.scanning.verdicts.parse import MAX_LABEL, MAX_NOTE, as_text, id_of, is_tile, parse_review
from seaglint.scanning.verdicts.refresh import import_edits
from seaglint.scanning.verdicts.reviewed import ReviewedScan, subject_of
from seaglint.scanning.verdicts.store import Source, Verdict, VerdictStore, current_verdict, timestamp


def new_verdict(
    scan: ReviewedScan, feature: Feature, review: str, label: str, note: str, reviewer: str, source: Source
) -> Verdict:
    if len(note) > MAX_NOTE or len(label) > MAX_LABEL:
        raise UsageError(f"A note may have {MAX_NOTE:,} characters, and a class {MAX_LABEL}. Shorten it.")
    decision = (*scan.labels.resolve(feature, review, as_text(label)), as_text(note))
    return Verdict(subject_of(feature), *decision, as_text(reviewer), timestamp(), source)


def set_verdicts(
    records: Mapping[Path, ScanRecord], asked: Mapping[str, str], note: str | None, reviewer: str
) -> None:
    """Store all of `asked`, by slick or tile id, or none."""
    scans: dict[Path, ReviewedScan] = {}
    verdicts = []
    for name, text in asked.items():
        for folder in (folder for folder, record in records.items() if name.startswith(f"{record.scene}_")):
            scan = scans[folder] = scans.get(folder) or import_edits(folder)
            if feature := scan.by_id.get(name):
                break
        else:
            raise UsageError(f'No slick or tile has the id "{name}". The ids are in slicks.csv.')
        kept = getattr(current_verdict(scan.history.get(name, ())), "note", "") if note is None else note
        verdict = new_verdict(scan, feature, *_parse(scan, feature, text), kept, reviewer, "script")
        if (label := verdict.reviewed_label) and label not in scan.labels.classes:
            log.warning('"%s" is a new class. The others are %s.', label, ", ".join(scan.labels.classes))
        verdicts.append((folder.name, scan.record, verdict))
    VerdictStore(next(iter(records)).parent).add(verdicts)


def _parse(scan: ReviewedScan, feature: Feature, text: str) -> tuple[str, str]:
    """`confirmed`, `unsure`, `unreviewed`, `lookalike`, `lookalike:CLASS`, or a class."""
    head, _, label = text.partition(":")
    word = parse_review(head)
    if is_tile(feature):
        if word in ("", "confirmed"):
            return word, ""
        if word and not label:
            raise UsageError(f'{id_of(feature)} is a tile, which cannot be "{text}". Give its class.')
        return "", label if word else text
    if word is not None:
        return word, label
    if not match_label(text, scan.labels.classes):
        raise UsageError(
            f'"{text}" is no verdict for {id_of(feature)}. Give confirmed, lookalike, lookalike:CLASS, '
            "unsure or unreviewed."
        )
    return "", text
