"""The training chips: read once to check them, drop duplicates and find what must stay together."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.class_names import join_labels, label_key, match_label, split_labels
from seaglint.chips.duplicates import Signature, find_duplicates, signature
from seaglint.chips.patch_hashes import PatchHashes, patch_hashes
from seaglint.chips.splits import join_groups
from seaglint.errors import SeaglintError
from seaglint.labels.labelled import Example, LabelledData, data_sources, read_labelled, source_name
from seaglint.model.spec import ChipProfile
from seaglint.openset.arrays import Indices
from seaglint.progress import log, track
from seaglint.readers.chip import cause, read_chip
from seaglint.readers.frame import DataFrame
from seaglint.results import UNKNOWN
from seaglint.runtime.pipeline import ahead
from seaglint.training.augment.patch import COARSE_PX, Patch


@dataclass(frozen=True)
class ChipDataset:
    """Distinct, readable chips. Their pixels stay on disk."""

    examples: tuple[Example, ...]
    digests: tuple[str, ...]
    groups: Indices
    """The user's groups, joined with the duplicates and overlaps found."""
    side_px: int
    """The usual length of a chip's longer side."""
    read_options: ReadOptions
    skipped: tuple[str, ...]
    profile: ChipProfile | None = None
    prominence: Mapping[str, float] = field(default_factory=dict)
    """By digest: how far a chip's most salient part stands out of its speckle."""
    patch_hashes: Mapping[str, PatchHashes] = field(default_factory=dict)
    """By digest."""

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


class _Checked(NamedTuple):
    signature: Signature
    profile: ChipProfile
    prominence: float
    patch_hashes: PatchHashes


def read_dataset(data: LabelledData, read_options: ReadOptions, classes: Iterable[str] = ()) -> ChipDataset:
    """Where two of `data` hold the same pixels, the later label wins. Labels are spelled as `classes`."""
    data = data_sources(data)
    listed = _listed(data, tuple(dict.fromkeys(name for label in classes for name in split_labels(label))))
    outcomes = ahead(partial(_check, read_options), (example for _, example in listed), 64)
    good, skipped, blank = [], [], []
    for (order, example), outcome in zip(listed, track(outcomes, "Reading chips", len(listed)), strict=True):
        if isinstance(outcome, _Checked):
            good.append((order, example, *outcome))
        elif outcome:
            log.warning("Skipped %s: %s", example.name, outcome)
            outcome = outcome.replace(str(example.path), example.path.name)
            skipped.append(f"{portable(example.name)}: {outcome}".encode(errors="replace").decode())
        else:
            blank.append(example.name)
    if blank:
        log.warning(
            "Left out %d blank chips, such as %s: there is nothing in them to learn.", len(blank), blank[0]
        )
    if not good:
        raise SeaglintError(
            f"{source_name(data[0])}: no usable chips. Mend the files named above, or check the labels."
        )
    orders, examples, signatures, profiles, prominences, hashes = zip(*good, strict=True)
    dataset = ChipDataset(
        examples,
        tuple(s.digest for s in signatures),
        join_groups(find_duplicates(signatures).tolist(), [example.group for example in examples]),
        int(np.median([profile.side_px[0] for profile in profiles])),
        read_options,
        tuple(skipped),
        ChipProfile.join(profiles),
        dict(zip((s.digest for s in signatures), prominences, strict=True)),
        dict(zip((s.digest for s in signatures), hashes, strict=True)),
    )
    return dataset.take(_distinct(dataset, orders))


def portable(name: str) -> str:
    """A file and its folder. The folders above would tell whoever gets a model about this machine."""
    path = PureWindowsPath(name)
    return "/".join(path.parts[bool(path.anchor) :][-2:])


def stored_group(example: Example) -> str | None:
    """A chip's group as a model keeps it. A group is often the path of a scene."""
    return portable(example.group) if example.group and PureWindowsPath(example.group).root else example.group


def _listed(data: Sequence[Path | DataFrame], classes: tuple[str, ...]) -> list[tuple[int, Example]]:
    """The examples with the number of their source, and one spelling of each class across the sources."""
    listed = [
        (order, example) for order, source in enumerate(data) for example in read_labelled(source, classes)
    ]
    first: dict[str, str] = {}
    spelled = {
        name: match_label(name, classes) or first.setdefault(label_key(name), name)
        for name in dict.fromkeys(name for _, example in listed for name in example.labels)
    }
    known = [
        (order, replace(example, label=join_labels(spelled[name] for name in example.labels)))
        for order, example in listed
        if example.label != UNKNOWN
    ]
    if unknown := len(listed) - len(known):
        log.warning('Left out %d chips labelled "unknown", which is never learned as a class.', unknown)
    return known


def _check(read_options: ReadOptions, example: Example) -> _Checked | str | None:
    """What training needs to know of a chip, why it cannot be read, or None if it is blank."""
    try:
        chip = read_chip(example.path, read_options)
    except SeaglintError as error:
        return cause(error, example.path)
    try:
        prominence = Patch.of(chip, COARSE_PX).prominence
    except SeaglintError:
        return None
    return _Checked(signature(chip), ChipProfile.of(chip), prominence, patch_hashes(chip))


def _distinct(dataset: ChipDataset, orders: Sequence[int]) -> Indices:
    duplicates: dict[str, list[int]] = {}
    for index, digest in enumerate(dataset.digests):
        duplicates.setdefault(digest, []).append(index)
    kept = []
    for same in duplicates.values():
        latest = [index for index in same if orders[index] == orders[same[-1]]]
        (label, votes), *rivals = Counter(dataset.examples[index].label for index in latest).most_common()
        if rivals and rivals[0][1] == votes:
            names = " and ".join(f"{dataset.examples[i].name} ({dataset.examples[i].label})" for i in latest)
            log.warning(
                "Left out %s: one chip, labelled in two ways. List it once, with ; between its labels.", names
            )
        else:
            kept.append(next(index for index in latest if dataset.examples[index].label == label))
    if repeats := len(orders) - len(duplicates):
        log.info("%d chips are exact copies of others, and count once.", repeats)
    return np.array(kept, np.intp)
