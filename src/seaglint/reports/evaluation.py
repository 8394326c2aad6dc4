"""The page and the printed summary of an evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seaglint.reports.explanation import ExplanationView
from seaglint.reports.page import fixed, percent, render
from seaglint.results import UNKNOWN, Prediction

PICTURES_OF_A_KIND = 12
SCORE_BINS = 40
Look = Callable[[Sequence[int]], list[ExplanationView]]
FIGURES = {
    "open_set_accuracy": ("Open-set accuracy", "Right answers, with unknown as one more class"),
    "closed_set_accuracy": ("Closed-set accuracy", "Known chips whose best class is right"),
    "balanced_accuracy": ("Balanced accuracy", "The same, with each class weighed equally"),
    "false_unknown_rate": ("False-unknown rate", "Known chips called unknown; lower is better"),
    "unknown_recall": ("Unknown recall", "Unknown chips called unknown"),
    "auroc": ("AUROC", "The chance that a known chip outscores an unknown one"),
    "fpr95": ("FPR95", "Unknowns accepted when 95% of knowns are; lower is better"),
}
ALERT_FIGURES = {
    "recall": ("Recall", "Chips of the class that raised it"),
    "false_alert_rate": ("False alerts", "Other chips that raised it, unknown ones included"),
    "precision": ("Precision", "Alerts that were right, at this mix of classes"),
}


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    interval: str
    meaning: str


@dataclass(frozen=True)
class Mistakes:
    """How many mistakes of one kind there were, and the worst of them with their pictures."""

    title: str
    order: str
    total: int
    worst: list[tuple[Prediction, ExplanationView]]


@dataclass(frozen=True)
class Histogram:
    """Counts of scores in equal bins from `low` to `high`. The first bin also holds all below `low`."""

    low: float
    high: float
    known: list[int]
    unknown: list[int]
    below: int


def summary(metrics: Mapping[str, Any]) -> str:
    """The headline figures as a few lines of text."""
    chips = metrics["chips"]
    head = f"{chips['known']} known and {chips['unknown']} unknown chips, with 95% intervals"
    lines = [head, *map(_line, _headlines(metrics))]
    if watch := metrics["watch"]:
        lines += [f"The alert for {watch['class']}", *map(_line, _alert_headlines(watch))]
    if outlines := _mask_headlines(metrics):
        lines += ["Outlines against the masks", *map(_line, outlines)]
    return "\n".join(lines)


def evaluation_page(
    metrics: Mapping[str, Any],
    predictions: Sequence[Prediction],
    look: Look,
    data: str,
) -> str:
    """The whole report. `look` explains the chips at some places: only the worst mistakes."""
    answered = {place: one for place, one in enumerate(predictions) if not one.problem}
    return render(
        "evaluation.html",
        metrics=metrics,
        data=data,
        headlines=_headlines(metrics),
        alerts=_alert_headlines(metrics["watch"]) if metrics["watch"] else [],
        outlines=_mask_headlines(metrics),
        histogram=_histogram(list(answered.values()), metrics["threshold"]["score"]) if answered else None,
        mistakes=_mistakes(answered, look),
    )


def _line(one: Headline) -> str:
    return f"  {one.title:<21}{one.value:>6}  {one.interval}"


def _alert_headlines(watch: Mapping[str, Any]) -> list[Headline]:
    return [
        Headline(title, percent(watch[name]), " to ".join(map(percent, bounds or ())) or "no chips", meaning)
        for name, (title, meaning) in ALERT_FIGURES.items()
        for bounds in [watch["intervals"][name]]
    ]


def _mask_headlines(metrics: Mapping[str, Any]) -> list[Headline]:
    if not (masks := metrics.get("masks")):
        return []
    interval = " to ".join(map(percent, masks["found_interval"] or ()))
    oil, clean = masks["with_oil"], masks["chips"] - masks["with_oil"]
    return [
        Headline("Slicks found", percent(masks["found_share"]), interval, "Masks at least 30% covered"),
        Headline("Mean IoU", fixed(masks["mean_iou"]), f"of {oil} chips", "Misses and false pieces count"),
        Headline(
            "False slicks", str(masks["false_slick_chips"]), f"of {clean} chips", "Where the mask is empty"
        ),
    ]


def _headlines(metrics: Mapping[str, Any]) -> list[Headline]:
    headlines = []
    for name, (title, meaning) in FIGURES.items():
        show = fixed if name == "auroc" else percent
        if bounds := metrics["intervals"][name]:
            interval = f"{show(bounds[0])} to {show(bounds[1])}"
        else:
            lacks_unknowns = name in ("unknown_recall", "auroc", "fpr95") and not metrics["chips"]["unknown"]
            interval = f"needs {'unknown' if lacks_unknowns else 'known'} chips"
        headlines.append(Headline(title, show(metrics[name]), interval, meaning))
    return headlines


def _histogram(answered: Sequence[Prediction], threshold: float | None) -> Histogram:
    scores = np.array([one.score for one in answered], float)
    known = np.array([one.extra["true_label"] != UNKNOWN for one in answered])
    marks = [] if threshold is None else [threshold]
    high = float(max([scores.max(), *marks]))
    # Distances have long tails: one photograph would squeeze every sea chip into the last bin.
    body = float(min([np.quantile(scores[known] if known.any() else scores, 0.05), *marks]))
    low = float(max(min([scores.min(), *marks]), body - 3 * (high - body)))
    if low == high:
        low, high = low - 0.5, high + 0.5
    known_counts, unknown_counts = (
        np.histogram(np.maximum(side, low), SCORE_BINS, (low, high))[0].tolist()
        for side in (scores[known], scores[~known])
    )
    return Histogram(low, high, known_counts, unknown_counts, int(np.sum(scores < low)))


def _mistakes(answered: Mapping[int, Prediction], look: Look) -> list[Mistakes]:
    confused: list[tuple[float, int]] = []
    accepted: list[tuple[float, int]] = []
    rejected: list[tuple[float, int]] = []
    for place, one in answered.items():
        if one.label == one.extra["true_label"]:
            continue
        if one.label == UNKNOWN:
            rejected.append((one.score or 0, place))
        elif one.extra["true_label"] == UNKNOWN:
            accepted.append((-(one.score or 0), place))
        else:
            confused.append((-(one.confidence or 0), place))
    kinds = [
        ("Given the wrong class", "most confident first", confused),
        ("Unknown, but given a class", "highest score first", accepted),
        ("Known, but called unknown", "lowest score first", rejected),
    ]
    return [
        Mistakes(
            title,
            order,
            len(ranked),
            [(answered[place], why) for place, why in zip(worst, look(worst), strict=True)],
        )
        for title, order, ranked in kinds
        if (worst := [place for _, place in sorted(ranked)[:PICTURES_OF_A_KIND]])
    ]
