"""Find what is wrong in labelled data: labels, copies and files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import find_duplicates, whole_duplicates
from seaglint.chips.splits import join_groups
from seaglint.frames import Tabular
from seaglint.labels.labelled import Example
from seaglint.progress import log
from seaglint.results import UNKNOWN, Cell
from seaglint.studies.audit.duplicates import duplicate_of
from seaglint.studies.audit.label_errors import held_out_probabilities
from seaglint.training.augment.plan import Sample
from seaglint.training.dataset import ChipDataset, Unusable, check_chips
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
    held_out = _held_out(dataset, recipe, device, seed)
    for index, example in enumerate(readable):
        finding = _finding(example, held_out.get((dataset.digests[index], example.label)))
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
    return Audit(tuple(findings), bool(held_out))


def _given_groups(examples: Sequence[Example]) -> list[str | None]:
    """Without the groups that hold most of a class: with those held out, all of it would look wrong."""
    sizes = Counter(example.label for example in examples)
    parts = Counter((example.label, example.group) for example in examples)
    large = {group for (label, group), n in parts.items() if n > 1 and n * FEWEST_GROUPS > sizes[label]}
    return [None if example.group in large else example.group for example in examples]


def _held_out(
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
    members = [
        run.extraction(backbone)(samples, recipe.views, "Computing embeddings") for backbone in backbones
    ]
    probabilities = held_out_probabilities(members, run.allowed.argmax(1), dataset.groups, seed)
    return {
        key: dict(zip(run.label_space.classes, row, strict=True))
        for key, row in zip(distinct, probabilities.tolist(), strict=True)
    }


def _finding(example: Example, probabilities: dict[str, float] | None) -> Finding:
    if probabilities is None:
        return Finding(example, () if example.label else ("no_label",))
    own, best = probabilities[example.label], max(probabilities, key=probabilities.__getitem__)
    reasons = ("wrong_label",) if probabilities[best] > WRONG_ODDS * own else ()
    return Finding(example, reasons, "" if best == example.label else best, 1 - own)
