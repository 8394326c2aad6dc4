"""Verdicts that a script gives by id, with `review --set`."""

from collections.abc import Collection, Mapping

from seaglint.archive.archive import Archive
from seaglint.archive.editor import Editor
from seaglint.archive.entries import CONFIRMED, Subject
from seaglint.archive.labels import parse_review
from seaglint.archive.reviewed import ReviewedScan
from seaglint.chips.class_names import match_label
from seaglint.errors import UsageError
from seaglint.findings.leads import ACCEPTED, REJECTED
from seaglint.findings.slick import Slick
from seaglint.progress import log

_ON_LEADS = {"accept": ACCEPTED, "reject": REJECTED, "undecid": ""}
"""By the word before the colon, without any "ed"."""


def scans_with(archive: Archive, ids: Collection[str]) -> list[str]:
    """The folders of the scans that those slicks and tiles may belong to."""
    prefixes = {name[:cut] for name in ids for cut, sign in enumerate(name) if sign == "_"}
    return [scan.name for scan in archive.listed if scan.scene_id.name in prefixes]


def set_verdicts(
    archive: Archive, names: Collection[str], asked: Mapping[str, str], note: str | None, reviewer: str
) -> None:
    """Store all of `asked`, or none, in the scans `names`. An empty `note` withdraws the notes."""
    with archive.journal.locked():
        editors = [Editor(archive.reviewed(name), reviewer, "script") for name in names]
        for subject_id, text in asked.items():
            having = [editor for editor in editors if subject_id in editor.scan.subjects]
            if not having:
                raise UsageError(f'No slick or tile has the id "{subject_id}". The ids are in slicks.csv.')
            if len({editor.scan.record.scene_id for editor in having}) > 1:
                folders = " and ".join(editor.scan.name for editor in having)
                raise UsageError(f'"{subject_id}" is in both {folders}. Review that scene\'s own folder.')
            _give(having[0], having[0].scan.subjects[subject_id], text, note)
        archive.journal.append([entry for editor in editors for entry in editor.entries])


def _give(editor: Editor, subject: Subject, text: str, note: str | None) -> None:
    scan = editor.scan
    action, _, named = text.partition(":")
    if named and (decision := _ON_LEADS.get(action.strip().lower().removesuffix("ed"))) is not None:
        editor.decide_on_lead(subject, named, decision)
    else:
        editor.give_verdict(subject, *_parse(scan, subject, text))
    if (label := editor.entries[-1].label) and label not in scan.labels.classes:
        log.warning('"%s" is a new class. The others are %s.', label, ", ".join(scan.labels.classes))
    if note:
        editor.add_note(subject, note)
    elif note is not None:
        for entry in scan.review_of(subject.id).notes:
            editor.undo(entry)


def _parse(scan: ReviewedScan, subject: Subject, text: str) -> tuple[str, str]:
    """`confirmed`, `unsure`, `unreviewed`, `lookalike`, `lookalike:CLASS`, or a class."""
    head, _, label = text.partition(":")
    word = parse_review(head)
    if not isinstance(subject, Slick):
        if word == CONFIRMED:
            return "", next(tile.final_label for tile in scan.tiles if tile.finding is subject)
        if word and not label:
            raise UsageError(f'{subject.id} is a tile, which cannot be "{text}". Give its class.')
        return "", text if word is None else label
    if word is not None:
        return word, label
    if not match_label(text, scan.labels.classes):
        raise UsageError(
            f'"{text}" is no verdict for {subject.id}. Give confirmed, lookalike, lookalike:CLASS, unsure or '
            "unreviewed."
        )
    return "", text
