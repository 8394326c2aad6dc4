"""Find what is wrong in labelled data: labels, copies and files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import find_duplicates, whole_duplicates
from seaglint.chips.splits import join_groups
from seaglint.labels.labelled import Example
from seaglint.progress import log
from seaglint.results import UNKNOWN, Cell
from seaglint.studies.audit.duplicates import duplicate_of
from seaglint.studies.audit.label_errors import LabelCheck, check_labels
from seaglint.tabular import Tabular
from seaglint.training.dataset import ChipDataset, Unusable, check_chips
from seaglint.training.label_space import LabelSpace
from seaglint.training.recipe import Recipe
from seaglint.training.run import TrainingRun

COLUMNS = ("path", "label", "reason", "suggested_label", "suspicion", "copy_of", "problem", "group")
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
class Audit(Tabular):
    findings: tuple[Finding, ...]
    """One for each listed chip, the most suspect first."""
    labels_checked: bool

    def records(self) -> Iterator[dict[str, Cell]]:
        return (finding.row() for finding in self.findings)

    @property
    def counts(self) -> Counter[str]:
        """How many chips have each reason."""
        return Counter(reason for finding in self.findings for reason in finding.reasons)


def inspect(
    examples: Sequence[Example], recipe: Recipe, read_options: ReadOptions, device: str, seed: int
) -> Audit:
    listed = list(zip(examples, check_chips(examples, read_options), strict=True))
    findings = [
        Finding(e, ("unreadable",), suspicion=1.0, problem=c.problem)
        for e, c in listed
        if isinstance(c, Unusable)
    ]
    if not (good := [(example, chip) for example, chip in listed if not isinstance(chip, Unusable)]):
        return Audit(tuple(findings), False)
    readable, chips = zip(*good, strict=True)
    signatures = [chip.signature for chip in chips]
    family = whole_duplicates(signatures)
    duplicates = duplicate_of(signatures, family.tolist(), [example.label for example in readable])
    groups = join_groups(find_duplicates(signatures, family).tolist(), _given_groups(readable))
    dataset = ChipDataset.of(readable, chips, groups, read_options)
    checks = _label_checks(dataset, recipe, device, seed)
    for index, example in enumerate(readable):
        finding = Finding(example, () if example.label else ("no_label",))
        if check := checks.get((dataset.digests[index], example.label)):
            finding = Finding(example, check.reasons, check.suggested_label, check.suspicion)
        if duplicate := duplicates.get(index):
            finding = replace(
                finding, reasons=(*finding.reasons, duplicate.kind), copy_of=readable[duplicate.other]
            )
            if duplicate.kind == "conflicting_labels":
                finding = replace(
                    finding,
                    reasons=finding.reasons[::-1],
                    suspicion=max(finding.suspicion or 0, CONFLICT_SUSPICION),
                )
        findings.append(finding)
    findings.sort(key=lambda finding: (not finding.problem, -(finding.suspicion or 0), not finding.reasons))
    return Audit(tuple(findings), bool(checks))


def _given_groups(examples: Sequence[Example]) -> list[str | None]:
    """Without the groups that hold most of a class: with those held out, all of it would look wrong."""
    sizes = Counter(example.label for example in examples)
    parts = Counter((example.label, example.group) for example in examples)
    large = {group for (label, group), n in parts.items() if n > 1 and n * FEWEST_GROUPS > sizes[label]}
    return [None if example.group in large else example.group for example in examples]


def _label_checks(
    dataset: ChipDataset, recipe: Recipe, device: str, seed: int
) -> dict[tuple[str, str], LabelCheck]:
    """By digest and label. Exact copies that agree count once."""
    keys = zip(dataset.digests, dataset.labels, strict=True)
    distinct = {key: index for index, key in enumerate(keys) if key[1] not in ("", UNKNOWN)}
    dataset = dataset.take(np.array(list(distinct.values()), np.intp))
    if len(set(dataset.labels)) < 2 or len(set(dataset.groups)) < FEWEST_GROUPS:
        log.warning("Labels are not checked: that needs two classes, and three chips that are not copies.")
        return {}
    run = TrainingRun(dataset, LabelSpace.of(dataset.labels, (), {}), recipe, seed, device)
    return dict(zip(distinct, check_labels(run), strict=True))
