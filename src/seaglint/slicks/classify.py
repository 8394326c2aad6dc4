"""The model's verdict on each dark object, from chips centred on it.

1. Every object is classified as it lies, since films are told from oil by the films around them.
2. A slick that shares a chip with a stronger one is classified again with that one painted out, so that it
   cannot pass on its neighbour's looks.
3. For an unfamiliar object, the sea is classified with all dark objects painted out. If that too is unknown,
   as in ice, the object is not assessed. Otherwise it is a possible slick.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from seaglint.readers.inputs import Source
from seaglint.results import UNKNOWN, Prediction
from seaglint.slicks.grades import SlickClass
from seaglint.slicks.image import SeaImage
from seaglint.slicks.objects import DarkObject

Stream = Callable[[Iterable[Source]], Iterator[Prediction]]
Kind = Literal["slick", "lookalike", "not assessed"]
SLICK_LIKE_LOGIT = 4.0
"""How sure the outliner must be of an object that the model does not know."""


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    label: str
    """A slick's class; the class that won for a look-alike; `unknown` if it was not assessed."""
    confidence: float | None = None
    """The probability of `label`."""
    typicality: float | None = None
    grade: Literal["A", "B", ""] = ""
    unfamiliar: bool = False
    """Whether the model called its chips unknown."""


@dataclass(frozen=True)
class _Answer:
    """The mean of an object's chips."""

    probabilities: Mapping[str, float]
    typicality: float
    unknown: bool

    @property
    def best(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


def classify(
    image: SeaImage, objects: Sequence[DarkObject], classes: Sequence[SlickClass], stream: Stream
) -> list[Verdict]:
    windows = [image.windows(dark) for dark in objects]
    tree = shapely.STRtree([_box(dark.window) for dark in objects])
    nearby = [sorted(set(tree.query([_box(w) for w in own])[1].tolist())) for own in windows]

    def ask(erased: Mapping[int, Sequence[int]]) -> dict[int, _Answer | None]:
        """For some of the objects, with others painted out. Chips that coincide are classified once."""
        keys = {i: [(str(w), *others) for w in windows[i]] for i, others in erased.items()}
        cuts = {key: w for i in erased for key, w in zip(keys[i], windows[i], strict=True)}
        chips = (image.chip(w, [objects[int(i)] for i in key[1:]]) for key, w in cuts.items())
        predictions = dict(zip(cuts, stream(Source("dark feature", chip) for chip in chips), strict=True))
        return {i: _mean([predictions[key] for key in own]) for i, own in keys.items()}

    def proposed(i: int) -> Verdict:
        return _verdict(objects[i], answers[i], classes)

    answers = ask(dict.fromkeys(range(len(objects)), ()))
    slicks = {i for i in answers if proposed(i).kind == "slick"}
    weight = [len(dark.pixels) * dark.strength for dark in objects]
    stronger = {i: [j for j in nearby[i] if j in slicks and weight[j] > weight[i]] for i in sorted(slicks)}
    answers |= ask({i: others for i, others in stronger.items() if others})

    verdicts = [proposed(i) for i in range(len(objects))]
    dark_classes = {one.name for one in classes if one.is_dark}
    doubted = [
        i
        for i, v in enumerate(verdicts)
        if v.kind == "slick" and (v.unfamiliar or v.label not in dark_classes)
    ]
    for i, sea in ask({i: nearby[i] for i in doubted}).items():
        verdict = verdicts[i]
        if verdict.unfamiliar and (sea is None or sea.unknown):
            verdicts[i] = Verdict("not assessed", UNKNOWN, None, verdict.typicality, unfamiliar=True)
        elif sea and verdict.label not in dark_classes and sea.best == verdict.label:
            verdicts[i] = Verdict("lookalike", verdict.label, verdict.confidence, verdict.typicality)
    return verdicts


def _verdict(dark: DarkObject, answer: _Answer | None, classes: Sequence[SlickClass]) -> Verdict:
    if answer is None:
        return Verdict("not assessed", UNKNOWN)
    chance = answer.probabilities
    for one in classes:
        if chance[one.name] >= one.possible or answer.best == one.name:
            grade: Literal["A", "B"] = "A" if chance[one.name] > one.likely and not answer.unknown else "B"
            return Verdict("slick", one.name, chance[one.name], answer.typicality, grade, answer.unknown)
    dark_class = next((one.name for one in classes if one.is_dark), None)
    if answer.unknown and dark_class and dark.strength > SLICK_LIKE_LOGIT:
        return Verdict("slick", dark_class, chance[dark_class], answer.typicality, "B", True)
    return Verdict("lookalike", answer.best, chance[answer.best], answer.typicality, "", answer.unknown)


def _mean(predictions: Sequence[Prediction]) -> _Answer | None:
    if not (answered := [one for one in predictions if one.label]):
        return None
    return _Answer(
        {
            name: float(np.mean([p.probabilities[name] for p in answered]))
            for name in answered[0].probabilities
        },
        float(np.median([one.typicality or 0 for one in answered])),
        2 * sum(one.label == UNKNOWN for one in answered) > len(answered),
    )


def _box(window: tuple[slice, slice]) -> shapely.Polygon:
    return shapely.box(window[1].start, window[0].start, window[1].stop, window[0].stop)
