"""Which chip each chip duplicates, and how."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from seaglint.chips.duplicates import Signature
from seaglint.chips.overlaps import overlapping

Kind = Literal["conflicting_labels", "copy", "near_copy", "overlap"]


@dataclass(frozen=True)
class Duplicate:
    kind: Kind
    other: int


def duplicate_of(
    signatures: Sequence[Signature], family: Sequence[int], labels: Sequence[str]
) -> dict[int, Duplicate]:
    """The gravest duplicate of each chip that has one. Of copies that agree, the first is the original.

    `family` numbers the whole copies: crops that only overlap may rightly differ in label.
    """
    pairs = overlapping([one.landmarks for one in signatures]).tolist()
    duplicates = {max(a, b): Duplicate("overlap", min(a, b)) for a, b in pairs if family[a] != family[b]}
    duplicates |= _after_the_first("near_copy", family)
    duplicates |= _after_the_first("copy", [one.digest for one in signatures])
    holders: dict[int, dict[str, int]] = {}
    for index, (key, label) in enumerate(zip(family, labels, strict=True)):
        if label:
            holders.setdefault(key, {}).setdefault(label, index)
    for index, (key, label) in enumerate(zip(family, labels, strict=True)):
        if label and (rivals := [other for name, other in holders[key].items() if name != label]):
            duplicates[index] = Duplicate("conflicting_labels", rivals[0])
    return duplicates


def _after_the_first(kind: Kind, keys: Sequence[Hashable]) -> dict[int, Duplicate]:
    first: dict[Hashable, int] = {}
    return {i: Duplicate(kind, first[key]) for i, key in enumerate(keys) if first.setdefault(key, i) != i}
