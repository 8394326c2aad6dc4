"""How well the alert for a watched class does on test chips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seaglint.openset.watch import Watch
from seaglint.results import Prediction
from seaglint.studies.evaluate.metrics import flat, share_of


def measure_alerts(answers: Sequence[Prediction], right: Sequence[str], watch: Watch) -> dict[str, Any]:
    """Every chip of another class, or of none, can give a false alert."""
    truth, alerts = np.array(right, str), np.array([watch.name in answer.alerts for answer in answers], bool)
    probability = np.array([answer.probabilities[watch.name] for answer in answers], float)
    own = truth == watch.name
    caught, others = np.sort(probability[own]), np.sort(probability[~own])
    # Recall rises only at the class's own probabilities, so those give the whole curve.
    steps = np.unique(caught)[::-1] if others.size else caught[:0]
    false_alerts, recall = (1 - np.searchsorted(side, steps) / max(side.size, 1) for side in (others, caught))
    figures = {
        "recall": share_of(alerts[own]),
        "false_alert_rate": share_of(alerts[~own]),
        "precision": share_of(own[alerts]),
    }
    return {
        "class": watch.name,
        "miss_rate": float(watch.misses.rate),
        "calibration_chips": int(watch.misses.n),
        "promise": watch.promise(),
        "chips": {"watched": int(own.sum()), "others": int((~own).sum())},
        **flat(figures),
        "false_alerts": {str(name): int(alerts[truth == name].sum()) for name in np.unique(truth[~own])},
        "curve": {
            "probability": steps.tolist(),
            "false_alert_rate": false_alerts.tolist(),
            "recall": recall.tolist(),
        },
    }
