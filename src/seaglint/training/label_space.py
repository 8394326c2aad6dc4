"""What the labels of a training set mean."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seaglint.chips.class_names import match_label, split_labels
from seaglint.errors import SeaglintError, UsageError
from seaglint.openset.arrays import Targets
from seaglint.results import UNKNOWN


@dataclass(frozen=True)
class LabelSpace:
    classes: tuple[str, ...]
    background: tuple[str, ...]
    absent: Mapping[str, str]
    """Labels that only say that a class is absent, each with that class."""

    @classmethod
    def of(cls, labels: Iterable[str], background: Sequence[str], absent: Mapping[str, str]) -> "LabelSpace":
        given = sorted({name for label in set(labels) for name in split_labels(label)} - {UNKNOWN})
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

    def shown(self, label: str) -> set[str]:
        """A label's classes. Beside another class, background is none."""
        names = set(split_labels(label)) & set(self.classes)
        return names - set(self.background) or names

    def targets(self, labels: Sequence[str]) -> Targets:
        """`unknown` is an outlier's label."""
        distinct, index = np.unique(np.array(labels, object), return_inverse=True)
        present = np.array([[name in self.shown(label) for name in self.classes] for label in distinct])
        allowed = present.copy()
        for row, label in enumerate(distinct):
            denied = [self.absent[name] for name in split_labels(label) if name in self.absent]
            if denied and not present[row].any():
                allowed[row] = ~np.isin(self.classes, denied)
        # Of two classes, "not oil" names the other.
        return Targets(present | Targets.of(allowed).present, allowed)[index]


def _named(label: str, among: Sequence[str], flag: str) -> str:
    if (name := match_label(label, among)) is None:
        raise UsageError(f'{flag}: "{label}" is not among the labels. Use one of: {", ".join(among)}.')
    return name
