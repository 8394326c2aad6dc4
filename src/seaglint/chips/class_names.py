"""When two spellings name one class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from seaglint.errors import SeaglintError
from seaglint.results import UNKNOWN


def split_labels(label: str) -> tuple[str, ...]:
    """The classes of a label such as "oil;ships"."""
    return tuple(part.strip() for part in label.split(";") if part.strip())


def join_labels(classes: Iterable[str]) -> str:
    """One label for a set of classes, whatever their order. Beside a class, `unknown` says nothing."""
    names = set(classes)
    return ";".join(sorted({name for name in names if label_key(name) != UNKNOWN} or names))


def label_key(label: str) -> str:
    """What two spellings of one class share: all but case, Unicode form, and spaces, `-` or `_` as a gap."""
    # In "wind -5" the sign is no gap.
    return re.sub(r"(?:[\s_]|(?<![\s_])-|-(?!\d))+", "_", folded(label))


def match_label(label: str, classes: Iterable[str]) -> str | None:
    """The one of `classes` that `label` spells, if any. An exact name always wins."""
    key = label_key(label)
    alike = [name for name in dict.fromkeys(classes) if label_key(name) == key]
    named = [name for name in alike if name == _tidy(label)] or alike
    if len(named) > 1:
        raise SeaglintError(
            f'The label "{label}" could be the class "{named[0]}" or "{named[1]}". '
            "Spell it as the model does."
        )
    return named[0] if named else None


def spellings(labels: Iterable[str], classes: Collection[str] = ()) -> dict[str, str]:
    """For each label, its class's commonest spelling, whatever their order. Lower case wins a tie.

    Labels that spell two of a model's `classes` are left for `match_label` to tell apart.
    """
    whole = list(labels)
    given = [name for label in whole for name in split_labels(label)]
    counts, held = Counter(map(_tidy, given)), Counter(map(label_key, set(classes)))
    ranked = sorted(counts, key=lambda label: (counts[label], label))
    commonest = {label_key(label): label for label in ranked} | {UNKNOWN: UNKNOWN}
    keys = {label: label_key(label) for label in set(given)}
    spelled = {label: _tidy(label) if held[key] > 1 else commonest[key] for label, key in keys.items()}
    return {label: join_labels(spelled[name] for name in split_labels(label)) for label in set(whole)}


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


def folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", label).casefold()).split())
