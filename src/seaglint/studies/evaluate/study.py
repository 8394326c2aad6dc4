"""Put labelled test chips to a model, and measure its answers."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from seaglint.chips.chip import ReadOptions
from seaglint.chips.class_names import match_label
from seaglint.chips.duplicates import digest
from seaglint.errors import SeaglintError
from seaglint.labels.labelled import Example
from seaglint.model.model import Model
from seaglint.model.options import PredictOptions
from seaglint.openset.metrics import wilson_interval
from seaglint.progress import track
from seaglint.readers.chip import read_chip
from seaglint.readers.inputs import Source
from seaglint.results import UNKNOWN, Prediction
from seaglint.studies.evaluate.alerts import measure_alerts
from seaglint.studies.evaluate.masks import measure_masks
from seaglint.studies.evaluate.metrics import measure


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's results on test chips. A figure is None where there were no chips to measure it on."""

    open_set_accuracy: float | None
    closed_set_accuracy: float | None
    balanced_accuracy: float | None
    false_unknown_rate: float | None
    unknown_recall: float | None
    auroc: float | None
    fpr95: float | None
    metrics: dict[str, Any]
    """All that metrics.json holds."""
    predictions: list[Prediction]
    """One for each chip, in order. `extra["true_label"]` is the right answer."""

    def __repr__(self) -> str:
        figures = (f"{name}={self.metrics[name]}" for name in self.metrics["intervals"])
        return f"Evaluation({', '.join(figures)})"


def assess(
    model: Model, examples: Sequence[Example], read_options: ReadOptions, predict_options: PredictOptions
) -> Evaluation:
    """Answer every example and measure the answers. Chips that give no answer are left out of the figures."""
    threshold, watch = model.threshold(predict_options), model.watch(predict_options)
    right = right_answers((example.label for example in examples), model.classes)
    masks = measure_masks(model, examples, read_options, predict_options)
    seen: list[str] = []
    answers = model.stream(_sources(model, examples, read_options, seen), read_options, predict_options)
    predictions = [
        replace(answer, extra=_extra(example, right[example.label]))
        for example, answer in zip(examples, track(answers, "Evaluating", len(examples)), strict=True)
    ]
    answered = [prediction for prediction in predictions if not prediction.problem]
    labels = Counter(example.label for example in examples if example.label != UNKNOWN)
    truth = [prediction.extra["true_label"] for prediction in answered]
    metrics = measure(answered, truth, model.classes)
    metrics |= {
        "watch": measure_alerts(answered, truth, watch.watches[0]) if watch else None,
        "watches": [measure_alerts(answered, truth, one) for one in watch.watches] if watch else [],
        "masks": masks,
        "model": {"name": model.name, "fingerprint": model.fingerprint, "classes": list(model.classes)},
        "settings": {"views": predict_options.views, "all_views": predict_options.all_views},
        "threshold": {
            "rate": float(threshold.rate),
            "score": float(threshold.score) if math.isfinite(threshold.score) else None,
            "calibration_chips": int(threshold.n),
            "promise": threshold.promise(),
        },
        "labels_not_in_model": {label: n for label, n in sorted(labels.items()) if right[label] == UNKNOWN},
        "labels_respelled": {label: name for label, name in right.items() if name not in (label, UNKNOWN)},
        "seen_in_training": seen,
        "problems": [{"path": one.path, "problem": one.problem} for one in predictions if one.problem],
    }
    metrics["warnings"] = list(_warnings(metrics, len(examples)))
    figures = {name: metrics[name] for name in metrics["intervals"]}
    return Evaluation(**figures, metrics=metrics, predictions=predictions)


def right_answers(labels: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """For each label, the class that it names, or unknown. "Oil spill" names the class "oil_spill"."""
    return {label: match_label(label, classes) or UNKNOWN for label in dict.fromkeys(labels)}


def _sources(
    model: Model, examples: Sequence[Example], read_options: ReadOptions, seen: list[str]
) -> Iterator[Source]:
    """Read each chip once for the model, adding to `seen` the names of those that it was trained on."""
    for example in examples:
        try:
            chip = read_chip(example.path, read_options)
        except SeaglintError:
            # The model meets the same fault, and words the row as it does for `predict`.
            yield Source(example.name, example.path)
            continue
        if model.seen(digest(chip)):
            seen.append(example.name)
        yield Source(example.name, chip)


def _extra(example: Example, right: str) -> dict[str, str]:
    extra = {"true_label": right, "given_label": example.label}
    group = {} if example.group is None else {"group": example.group}
    for name, value in {**group, **example.extra}.items():
        while name in extra:
            name = f"input_{name}"
        extra[name] = value
    return extra


def _warnings(metrics: Mapping[str, Any], chips: int) -> Iterator[str]:
    if seen := metrics["seen_in_training"]:
        yield (
            f"{len(seen)} of {chips} test chips were among the training chips, so these figures flatter "
            "the model. Test on chips that it has not seen."
        )
    if problems := metrics["problems"]:
        yield (
            f"{len(problems)} of {chips} files gave no answer, and are left out of the figures. "
            f"The first is {problems[0]['path']}: {problems[0]['problem']}"
        )
    if lacking := metrics["labels_not_in_model"]:
        listed = ", ".join(f'"{label}" ({n})' for label, n in lacking.items())
        yield f"The model lacks these labels, so their chips count as unknown: {listed}."
    if respelled := metrics["labels_respelled"]:
        listed = ", ".join(f'"{label}" as "{name}"' for label, name in respelled.items())
        yield f"Read the label {listed}."
    rate, n = metrics["threshold"]["rate"], metrics["threshold"]["calibration_chips"]
    found = metrics["intervals"]["false_unknown_rate"]
    # One model's own rate varies about the promised one, by as much as its calibration chips allow.
    if found and n and found[0] > wilson_interval(rate * n, n).high:
        yield (
            f"{metrics['false_unknown_rate']:.1%} of known chips were called unknown, where {rate:.1%} was "
            "promised. They differ from the training chips: check --units, or train on chips from this sea."
        )
