"""Find what is wrong in labelled data: labels, copies and files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import Signature, find_duplicates, signature, whole_duplicates
from seaglint.chips.prepare import refuse_blank
from seaglint.chips.splits import join_groups
from seaglint.errors import SeaglintError
from seaglint.labels.labelled import Example
from seaglint.progress import log, track
from seaglint.readers.chip import cause, read_chip
from seaglint.results import UNKNOWN, Cell
from seaglint.runtime.pipeline import ahead
from seaglint.studies.audit.duplicates import find_repeats
from seaglint.studies.audit.label_errors import held_out_probabilities
from seaglint.training.augment.plan import Sample
from seaglint.training.dataset import ChipDataset
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import Recipe
from seaglint.training.run import TrainingRun

COLUMNS = ("path", "label", "reason", "suggested_label", "suspicion", "copy_of", "problem", "group")
WRONG_ODDS = 2
"""A label is likely wrong when another class is this many times as probable."""
CONFLICT_SUSPICION = 0.5
"""Of two labels for one chip, at most one is right."""
FEWEST_GROUPS = 3


@dataclass(frozen=True)
class Finding:
    """What the audit says of one listed chip."""

    example: Example
    reasons: tuple[str, ...] = ()
    """The gravest first. Empty for a chip with no fault."""
    suggested_label: str = ""
    suspicion: float | None = None
    """The probability of all classes but the label's. None where the label could not be checked."""
    copy_of: Example | None = None
    problem: str = ""

    def row(self) -> dict[str, Cell]:
        example, original = self.example, self.copy_of.name if self.copy_of else ""
        cells = (example.name, example.label, " ".join(self.reasons), self.suggested_label, self.suspicion)
        return dict(zip(COLUMNS, (*cells, original, self.problem, example.group), strict=True))


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]
    """One for each listed chip, the most suspect first."""
    labels_checked: bool

    @property
    def counts(self) -> Counter[str]:
        """How many chips have each reason."""
        return Counter(reason for finding in self.findings for reason in finding.reasons)


def inspect(
    examples: Sequence[Example], recipe: Recipe, read_options: ReadOptions, device: str, seed: int
) -> Audit:
    outcomes = list(track(ahead(partial(_read, read_options), examples, 64), "Reading chips", len(examples)))
    listed = list(zip(examples, outcomes, strict=True))
    findings = [
        Finding(e, ("unreadable",), suspicion=1.0, problem=o) for e, o in listed if isinstance(o, str)
    ]
    good = [(example, *outcome) for example, outcome in listed if not isinstance(outcome, str)]
    if not good:
        return Audit(tuple(findings), False)
    readable, signatures, sides = zip(*good, strict=True)
    family = whole_duplicates(signatures)
    repeats = find_repeats(signatures, family.tolist(), [example.label for example in readable])
    groups = join_groups(find_duplicates(signatures, family).tolist(), _given_groups(readable))
    dataset = ChipDataset(
        readable, tuple(s.digest for s in signatures), groups, int(np.median(sides)), read_options, ()
    )
    opinions = _opinions(dataset, recipe, device, seed)
    for index, example in enumerate(readable):
        finding = _judged(example, opinions.get((dataset.digests[index], example.label)))
        if repeat := repeats.get(index):
            finding = replace(
                finding, reasons=(*finding.reasons, repeat.kind), copy_of=readable[repeat.other]
            )
            if repeat.kind == "conflicting_labels":
                finding = replace(
                    finding,
                    reasons=finding.reasons[::-1],
                    suspicion=max(finding.suspicion or 0, CONFLICT_SUSPICION),
                )
        findings.append(finding)
    findings.sort(key=lambda finding: (not finding.problem, -(finding.suspicion or 0), not finding.reasons))
    return Audit(tuple(findings), bool(opinions))


def _read(read_options: ReadOptions, example: Example) -> tuple[Signature, int] | str:
    try:
        chip = read_chip(example.path, read_options)
        refuse_blank(chip)
    except SeaglintError as error:
        return cause(error, example.path)
    return signature(chip), max(chip.valid.shape)


def _given_groups(examples: Sequence[Example]) -> list[str | None]:
    """Without the groups that hold most of a class: with those held out, all of it would look wrong."""
    sizes = Counter(example.label for example in examples)
    parts = Counter((example.label, example.group) for example in examples)
    large = {group for (label, group), n in parts.items() if n > 1 and n * FEWEST_GROUPS > sizes[label]}
    return [None if example.group in large else example.group for example in examples]


def _opinions(
    dataset: ChipDataset, recipe: Recipe, device: str, seed: int
) -> dict[tuple[str, str], dict[str, float]]:
    """Held-out probabilities for each digest and label. Exact copies that agree count once."""
    keys = zip(dataset.digests, dataset.labels, strict=True)
    distinct = {key: index for index, key in enumerate(keys) if key[1] not in ("", UNKNOWN)}
    dataset = dataset.take(np.array(list(distinct.values()), np.intp))
    if len(set(dataset.labels)) < 2 or len(set(dataset.groups)) < FEWEST_GROUPS:
        log.warning("Labels are not checked: that needs two classes, and three chips that are not copies.")
        return {}
    run = TrainingRun(dataset, LabelSpace.of(dataset.labels, (), {}), recipe, seed, device)
    samples = [Sample(chip) for chip in range(len(distinct))]
    # Members that would start from one set of weights are one network while it is frozen.
    backbones = {backbone.key: backbone for backbone in run.backbones()}.values()
    members = [run.extraction(backbone)(samples, recipe.views, "Describing chips") for backbone in backbones]
    probabilities = held_out_probabilities(members, run.allowed.argmax(1), dataset.groups, seed)
    return {
        key: dict(zip(run.label_space.classes, row, strict=True))
        for key, row in zip(distinct, probabilities.tolist(), strict=True)
    }


def _judged(example: Example, probabilities: dict[str, float] | None) -> Finding:
    if probabilities is None:
        return Finding(example, () if example.label else ("no_label",))
    own, best = probabilities[example.label], max(probabilities, key=probabilities.__getitem__)
    reasons = ("wrong_label",) if probabilities[best] > WRONG_ODDS * own else ()
    return Finding(example, reasons, "" if best == example.label else best, 1 - own)
