"""The charts of a study. Each is drawn once, as SVG for a page and a file, beside the numbers that it shows.

They are templates, not matplotlib, which would add a second to the command and 35 MB to every install.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seaglint.reports.page import render
from seaglint.results import UNKNOWN, Prediction

Metrics = Mapping[str, Any]
Row = dict[str, Any]
SCORE_BINS = 40


@dataclass(frozen=True)
class Chart:
    svg: str
    rows: Sequence[Row]


def chart(kind: str, title: str, rows: Sequence[Row], **context: object) -> Chart:
    return Chart(render("chart.svg", kind=kind, title=title, rows=rows, **context).strip() + "\n", rows)


def chart_files(charts: Mapping[str, Chart]) -> dict[str, Any]:
    return {
        f"figures/{name}.{suffix}": content
        for name, one in charts.items()
        for suffix, content in (("svg", one.svg), ("csv", one.rows))
    }


def with_intervals(figures: Metrics, *names: str) -> Row:
    """Columns for each of `names`: its value, and the ends of its interval."""
    return {
        name + end: value
        for name in names
        for end, value in zip(
            ("", "_low", "_high"), (figures[name], *(figures["intervals"][name] or [None] * 2)), strict=True
        )
    }


def headline_rows(metrics: Metrics) -> Iterator[Row]:
    for name, ends in metrics["intervals"].items():
        row = dict(
            zip(("figure", "value", "low", "high"), (name, metrics[name], *(ends or [None] * 2)), strict=True)
        )
        yield row | ({"without_leakage": apart[name]} if (apart := metrics.get("without_leakage")) else {})


def class_rows(metrics: Metrics) -> Iterator[Row]:
    for name, own in metrics["per_class"].items():
        plain = {key: own[key] for key in ("f1", "average_precision", "closed_set_recall", "unknown_rate")}
        yield {"class": name, "chips": own["chips"], **with_intervals(own, "recall", "precision"), **plain}


def fold_rows(metrics: Metrics) -> Iterator[Row]:
    for fold in metrics.get("folds", ()):
        counts = {"fold": fold["fold"], "chips": fold["chips"]["answered"]}
        yield counts | with_intervals(fold, "open_set_accuracy", "closed_set_accuracy", "false_unknown_rate")


def evaluation_charts(metrics: Metrics, predictions: Sequence[Prediction]) -> dict[str, Chart]:
    """By file name. A chart that would be empty is left out."""
    labels, counts = metrics["confusion"]["labels"], metrics["confusion"]["counts"]
    cells = [
        {"true_label": true, "label": said, "chips": count}
        for true, row in zip(labels, counts, strict=True)
        for said, count in zip(labels, row, strict=True)
    ]
    series = {"recall": "recall", "precision": "precision"}
    charts = {
        "classes": chart("intervals", "Each class", [*class_rows(metrics)], name="class", series=series),
        "confusion": chart("confusion", "Confusion matrix", cells, labels=labels, counts=counts),
    }
    if folds := [*fold_rows(metrics)]:
        series = {"open_set_accuracy": "accuracy", "false_unknown_rate": "false-unknown rate"}
        charts["folds"] = chart("intervals", "Each fold", folds, name="fold", series=series)
    # Scores of several folds' models are on several scales.
    elif answered := [one for one in predictions if not one.problem]:
        threshold = metrics["threshold"]["score"]
        title = "Scores of known and unknown chips"
        charts["scores"] = chart("scores", title, _histogram(answered, threshold), threshold=threshold)
    if metrics["calibration"]:
        bins = [
            {key: one[key] for key in ("confidence", "chips")}
            | dict(zip(("accuracy", "accuracy_low", "accuracy_high"), one["accuracy"].values(), strict=True))
            for one in metrics["calibration"]["bins"]
        ]
        charts["reliability"] = chart("reliability", "Accuracy against confidence", bins)
    for number, watch in enumerate(metrics["watches"], 1):
        curve = watch["curve"]
        if points := [dict(zip(curve, point, strict=True)) for point in zip(*curve.values(), strict=True)]:
            title = f"Recall against false alerts for {watch['class']}"
            charts[f"alerts-{number}"] = chart("alerts", title, points, watch=watch)
    return charts


def _histogram(answered: Sequence[Prediction], threshold: float | None) -> list[Row]:
    """Counts of scores in equal bins. The first also holds all scores below it."""
    scores = np.array([one.score for one in answered], float)
    known = np.array([one.extra["true_label"] != UNKNOWN for one in answered])
    marks = [] if threshold is None else [threshold]
    high = float(max([scores.max(), *marks]))
    # Distances have long tails: one photograph would squeeze every sea chip into the last bin.
    body = float(min([np.quantile(scores[known] if known.any() else scores, 0.05), *marks]))
    low = float(max(min([scores.min(), *marks]), body - 3 * (high - body)))
    edges = np.histogram_bin_edges([low, high], SCORE_BINS)
    counts = [
        np.histogram(np.maximum(side, low), edges)[0].tolist() for side in (scores[known], scores[~known])
    ]
    bins = zip(edges[:-1].tolist(), edges[1:].tolist(), *counts, strict=True)
    return [dict(zip(("score_from", "score_to", "known", "unknown"), one, strict=True)) for one in bins]
