"""Which chip each chip repeats, and how."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from seaglint.chips.duplicates import Signature
from seaglint.chips.overlaps import overlapping

Kind = Literal["conflicting_labels", "copy", "near_copy", "overlap"]


@dataclass(frozen=True)
class Repeat:
    kind: Kind
    other: int


def find_repeats(
    signatures: Sequence[Signature], family: Sequence[int], labels: Sequence[str]
) -> dict[int, Repeat]:
    """The gravest repeat of each chip that has one. Of copies that agree, the first is the original.

    `family` numbers the whole copies: crops that only overlap may rightly differ in label.
    """
    pairs = overlapping([one.landmarks for one in signatures]).tolist()
    repeats = {max(a, b): Repeat("overlap", min(a, b)) for a, b in pairs if family[a] != family[b]}
    repeats |= _after_the_first("near_copy", family)
    repeats |= _after_the_first("copy", [one.digest for one in signatures])
    holders: dict[int, dict[str, int]] = {}
    for index, (key, label) in enumerate(zip(family, labels, strict=True)):
        if label:
            holders.setdefault(key, {}).setdefault(label, index)
    for index, (key, label) in enumerate(zip(family, labels, strict=True)):
        if label and (rivals := [other for name, other in holders[key].items() if name != label]):
            repeats[index] = Repeat("conflicting_labels", rivals[0])
    return repeats


def _after_the_first(kind: Kind, keys: Sequence[Hashable]) -> dict[int, Repeat]:
    first: dict[Hashable, int] = {}
    return {i: Repeat(kind, first[key]) for i, key in enumerate(keys) if first.setdefault(key, i) != i}
