"""When two spellings name one class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from seaglint.errors import SeaglintError
from seaglint.results import UNKNOWN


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
    given = list(labels)
    counts, held = Counter(map(_tidy, given)), Counter(map(label_key, set(classes)))
    ranked = sorted(counts, key=lambda label: (counts[label], label))
    commonest = {label_key(label): label for label in ranked} | {UNKNOWN: UNKNOWN}
    keys = {label: label_key(label) for label in set(given)}
    return {label: _tidy(label) if held[key] > 1 else commonest[key] for label, key in keys.items()}


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


def folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", label).casefold()).split())
