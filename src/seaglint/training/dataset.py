"""The training chips: read once to check them, drop exact copies and find what must stay together."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.class_names import label_key, match_label
from seaglint.chips.duplicates import Signature, find_duplicates, signature
from seaglint.chips.prepare import refuse_blank
from seaglint.chips.splits import join_groups
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.labelled import Example, LabelledData, data_sources, read_labelled, source_name
from seaglint.model.spec import ChipProfile
from seaglint.openset.arrays import Allowed, Indices
from seaglint.progress import log, track
from seaglint.readers.chip import cause, read_chip
from seaglint.results import UNKNOWN
from seaglint.runtime.pipeline import ahead


@dataclass(frozen=True)
class ChipDataset:
    """Distinct, readable chips. Their pixels stay on disk."""

    examples: tuple[Example, ...]
    digests: tuple[str, ...]
    groups: Indices
    """The user's groups, joined with the copies and overlaps found."""
    side_px: int
    """The usual length of a chip's longer side."""
    read_options: ReadOptions
    skipped: tuple[str, ...]
    profile: ChipProfile | None = None

    @property
    def labels(self) -> list[str]:
        return [example.label for example in self.examples]

    @property
    def fingerprint(self) -> str:
        rows = zip(self.digests, self.labels, self.groups.tolist(), strict=True)
        return hashlib.sha256(ascii(list(rows)).encode()).hexdigest()[:16]

    def take(self, chips: Indices) -> "ChipDataset":
        examples, digests = (tuple(column[i] for i in chips) for column in (self.examples, self.digests))
        return replace(self, examples=examples, digests=digests, groups=self.groups[chips])


@dataclass(frozen=True)
class LabelSpace:
    """What the labels mean."""

    classes: tuple[str, ...]
    background: tuple[str, ...]
    absent: Mapping[str, str]
    """Labels that only say that a class is absent, each with that class."""

    @classmethod
    def of(cls, labels: Sequence[str], background: Sequence[str], absent: Mapping[str, str]) -> "LabelSpace":
        given = sorted(set(labels))
        denials = {_named(label, given, "--absent"): name for label, name in absent.items()}
        classes = tuple(label for label in given if label not in denials)
        if len(classes) < 2:
            found = f'only "{classes[0]}"' if classes else "none"
            raise SeaglintError(f"Training needs two or more classes, and the data has {found}. Add another.")
        return cls(
            classes,
            tuple(dict.fromkeys(_named(name, classes, "--background") for name in background)),
            {label: _named(name, classes, "--absent") for label, name in denials.items()},
        )

    def allowed(self, labels: Sequence[str]) -> Allowed:
        names = np.array(self.classes, object)
        rows = {
            label: names != self.absent[label] if label in self.absent else names == label
            for label in set(labels)
        }
        return np.stack([rows[label] for label in labels])


def read_dataset(data: LabelledData, read_options: ReadOptions, spellings: Sequence[str] = ()) -> ChipDataset:
    """Where two of `data` hold the same pixels, the later label wins. Labels are spelled as `spellings`."""
    known = tuple(dict.fromkeys(spellings))
    data = data_sources(data)
    listed = [(order, example) for order, place in enumerate(data) for example in read_labelled(place, known)]
    first: dict[str, str] = {}
    spelled = {
        label: match_label(label, known) or first.setdefault(label_key(label), label)
        for label in dict.fromkeys(example.label for _, example in listed)
    }
    listed = [(order, replace(example, label=spelled[example.label])) for order, example in listed]
    if unknown := sum(example.label == UNKNOWN for _, example in listed):
        log.warning('Left out %d chips labelled "unknown", which is never learned as a class.', unknown)
    listed = [(order, example) for order, example in listed if example.label != UNKNOWN]

    checked = ahead(partial(_check, read_options), (example for _, example in listed), 64)
    outcomes = list(track(checked, "Reading chips", len(listed)))
    skipped = tuple(outcome for outcome in outcomes if isinstance(outcome, str))
    for problem in skipped:
        log.warning("Skipped %s", problem)
    if blank := [
        example.name for (_, example), outcome in zip(listed, outcomes, strict=True) if outcome is None
    ]:
        log.warning(
            "Left out %d blank chips, such as %s: there is nothing in them to learn.", len(blank), blank[0]
        )
    good = [
        (*item, *outcome)
        for item, outcome in zip(listed, outcomes, strict=True)
        if isinstance(outcome, tuple)
    ]
    if not good:
        raise SeaglintError(
            f"{source_name(data[0])}: no usable chips. Mend the files named above, or check the labels."
        )
    orders, examples, signatures, profiles = zip(*good, strict=True)
    side_px = int(np.median([profile.side_px[0] for profile in profiles]))
    groups = join_groups(find_duplicates(signatures).tolist(), [example.group for example in examples])
    dataset = ChipDataset(
        examples,
        tuple(s.digest for s in signatures),
        groups,
        side_px,
        read_options,
        skipped,
        ChipProfile.join(profiles),
    )
    return dataset.take(_distinct(dataset, orders))


def _check(read_options: ReadOptions, example: Example) -> tuple[Signature, ChipProfile] | str | None:
    """A chip's signature and profile, why it cannot be read, or None if it is blank."""
    try:
        chip = read_chip(example.path, read_options)
    except SeaglintError as error:
        return f"{example.name}: {cause(error, example.path)}"
    try:
        refuse_blank(chip)
    except SeaglintError:
        return None
    return signature(chip), ChipProfile.of(chip)


def _distinct(dataset: ChipDataset, orders: Sequence[int]) -> Indices:
    copies: dict[str, list[int]] = {}
    for index, digest in enumerate(dataset.digests):
        copies.setdefault(digest, []).append(index)
    kept = []
    for same in copies.values():
        latest = [index for index in same if orders[index] == orders[same[-1]]]
        (label, votes), *rivals = Counter(dataset.examples[index].label for index in latest).most_common()
        if rivals and rivals[0][1] == votes:
            names = " and ".join(f"{dataset.examples[i].name} ({dataset.examples[i].label})" for i in latest)
            log.warning("Left out %s: one chip with several labels. Keep the right one.", names)
        else:
            kept.append(next(index for index in latest if dataset.examples[index].label == label))
    if repeats := len(orders) - len(copies):
        log.info("%d chips are exact copies of others, and count once.", repeats)
    return np.array(kept, np.intp)


def _named(label: str, among: Sequence[str], flag: str) -> str:
    if (name := match_label(label, among)) is None:
        raise UsageError(f'{flag}: "{label}" is not among the labels. Use one of: {", ".join(among)}.')
    return name
