"""From answers and right answers to the figures of metrics.json."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.openset import metrics
from seaglint.openset.metrics import Estimate
from seaglint.results import UNKNOWN, Prediction


def measure(answers: Sequence[Prediction], right: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
    """Figures as fractions, None where no chip bears on them. Each of `right` is a class or unknown."""
    truth = np.array(right, str)
    label = np.array([answer.label for answer in answers], str)
    best = np.array([answer.best_class for answer in answers], str)
    score = np.array([answer.score for answer in answers], float)
    confidence = np.array([answer.confidence for answer in answers], float)
    known, rejected, named = truth != UNKNOWN, label == UNKNOWN, best == truth
    both = known.any() and not known.all()
    figures = {
        "open_set_accuracy": share_of(label == truth),
        "closed_set_accuracy": share_of(named[known]),
        "balanced_accuracy": (
            metrics.balanced_accuracy_interval(truth[known], best[known]) if known.any() else None
        ),
        "false_unknown_rate": share_of(rejected[known]),
        "unknown_recall": share_of(rejected[~known]),
        "auroc": metrics.auroc_interval(score[known], score[~known]) if both else None,
        "fpr95": metrics.fpr95_interval(score[known], score[~known]) if both else None,
    }
    per_class = {
        name: {"chips": int(np.sum(truth == name))}
        | flat(
            {
                "recall": share_of(label[truth == name] == name),
                "precision": share_of(truth[label == name] == name),
                "closed_set_recall": share_of(named[truth == name]),
                "unknown_rate": share_of(rejected[truth == name]),
            }
        )
        for name in classes
    }
    labels, pairs = [*classes, UNKNOWN], Counter(zip(right, label.tolist(), strict=True))
    return flat(figures) | {
        "chips": {"answered": len(answers), "known": int(known.sum()), "unknown": int((~known).sum())},
        "per_class": per_class,
        "confusion": {
            "labels": labels,
            "counts": [[pairs[true, said] for said in labels] for true in labels],
        },
        "calibration": _calibration(confidence[known], named[known]) if known.any() else None,
    }


def share_of(hits: NDArray[np.bool_]) -> Estimate | None:
    return metrics.wilson_interval(int(hits.sum()), len(hits)) if len(hits) else None


def flat(figures: dict[str, Estimate | None]) -> dict[str, Any]:
    values = {name: one.value if one else None for name, one in figures.items()}
    intervals = {name: [one.low, one.high] if one else None for name, one in figures.items()}
    return {**values, "intervals": intervals}


def _calibration(confidence: NDArray[np.float64], correct: NDArray[np.bool_]) -> dict[str, Any]:
    return {
        "expected_calibration_error": metrics.expected_calibration_error(confidence, correct),
        "mean_confidence": float(confidence.mean()),
        "bins": [asdict(one) for one in metrics.reliability(confidence, correct)],
    }
