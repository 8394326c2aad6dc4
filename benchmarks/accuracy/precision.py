"""Does the threshold hold in another precision than the one that calibrated it? Needs a CPU with bf16.

The starter answers the ocean test chips in f32 and in bf16, and some of them again at another gain.
"""

import os

import numpy as np
from PIL import Image

import seaglint
from benchmarks.common import CSIRO, record
from seaglint.labels.labelled import read_labelled
from seaglint.model.options import PredictOptions

RATES, GAIN, GAIN_CHIPS = (0.01, 0.05, 0.2), 100, 60


def answered(precision, paths, known):
    os.environ["SEAGLINT_PRECISION"] = precision
    model = seaglint.load()
    answers = model.predict(paths, device="cpu")
    scores = np.array([answer.score for answer in answers], np.float32)
    brighter = [np.asarray(Image.open(path).convert("L"), np.uint16) * GAIN for path in paths[:GAIN_CHIPS]]
    moved = [answer.score for answer in model.predict(brighter, device="cpu")] - scores[:GAIN_CHIPS]
    rejected = {f"{r:.0%}": model.threshold(PredictOptions(r)).rejects(scores[known]).sum() for r in RATES}
    figures = {"known_rejected": rejected, "largest_score_change_with_gain": np.abs(moved).max()}
    return model.networks("cpu")[0].precision, np.array([a.label for a in answers]), scores, figures


def main():
    os.environ.pop("SEAGLINT_FEATURE_CACHE", None)
    test = read_labelled(CSIRO / "ocean-test.csv")
    paths, known = [e.path for e in test], np.array([e.label != "unknown" for e in test])
    precision, labels, scores, half = answered("auto", paths, known)
    if precision != "bf16":
        raise SystemExit("This CPU has no bf16.")
    _, exact_labels, exact_scores, exact = answered("f32", paths, known)
    shift = (scores - exact_scores)[known]
    half |= {
        "same_label": (labels == exact_labels).sum(),
        "score_shift_mean_and_sd": [shift.mean(), shift.std()],
    }
    record("precision", {"chips": len(paths), "known": known.sum(), "f32": exact, "bf16": half})


if __name__ == "__main__":
    main()
