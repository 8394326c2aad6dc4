"""The page of `audit`: the chips of each kind of fault, the most suspect first."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.reports.page import picture, render

PICTURE_PX = 192
SECTIONS = (
    (
        "wrong_label",
        "Likely wrong labels",
        120,
        "A model that never saw the chip takes it for another class.",
    ),
    ("second_class", "A second class", 48, "The label holds, and another class seems to be there too."),
    ("conflicting_labels", "Conflicting labels", 60, "One picture has two labels. Keep the right one."),
    ("copy", "Exact copies", 24, "The same pixels again. Training counts them once."),
    ("near_copy", "Near-copies", 24, "The same picture, turned, resized or saved again."),
    ("overlap", "Overlapping crops", 12, "They share some sea, and belong on one side of any split."),
    ("unreadable", "Unreadable files", 200, "Mend them, or take them off the list."),
    ("no_label", "Without a label", 24, "Training skips them."),
)
"""Reason, heading, how many to show, and what it means."""


def audit_page(
    data: str, findings: Sequence[Any], labels_checked: bool, grey: Callable[[Any], NDArray[np.uint8]]
) -> str:
    """`findings` are those of an Audit, and `grey` gives the picture of one of their examples."""
    sections = []
    for reason, heading, most, meaning in SECTIONS:
        own = [finding for finding in findings if reason in finding.reasons]
        shown = (_once(own) if reason == "conflicting_labels" else own)[:most]
        sections.append(
            {"reason": reason, "heading": heading, "meaning": meaning, "count": len(own), "shown": shown}
            | {"cut": len(own) > most and len(shown) == most}
        )
    return render(
        "audit.html",
        data=data,
        total=len(findings),
        sections=sections,
        labels_checked=labels_checked,
        picture=lambda example: picture(grey(example)),
    )


def _once(findings: Sequence[Any]) -> list[Any]:
    """Each chip of a conflict names the other, and a pair needs showing only once."""
    pairs: dict[frozenset[tuple[str, str]], Any] = {}
    for finding in findings:
        pairs.setdefault(frozenset((e.name, e.label) for e in (finding.example, finding.copy_of)), finding)
    return list(pairs.values())
