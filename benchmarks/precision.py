"""Does the threshold hold in another precision than the one that calibrated it? Run ocean.py first.

The ocean model answers its test chips in four ways. The other int8 form stands for a CPU that rounds
differently from the training machine. bf16 is simulated: weights and every layer's output are rounded to it.
"""

import os

import numpy as np
from common import CSIRO, WORK, record, share_features

import seaglint
from seaglint.labels.labelled import read_labelled
from seaglint.model.options import PredictOptions
from seaglint.runtime.encoder import HostEncoder
from seaglint.runtime.openvino import int8
from seaglint.runtime.openvino.network import OpenVinoNetwork

RATES = (0.01, 0.05, 0.2)


def in_simulated_bf16():
    import torch

    os.environ.update(SEAGLINT_PRECISION="f32", SEAGLINT_FEATURE_CACHE="")
    model = seaglint.load(WORK / "ocean")
    network = model.networks("torch-cpu")[0]._module.bfloat16().float()
    for layer in network.modules():
        layer.register_forward_hook(
            lambda _, __, out: out.bfloat16().float() if torch.is_tensor(out) else out
        )
    return model, PredictOptions(device="torch-cpu")


def in_int8(convolutions):
    model = seaglint.load(WORK / "ocean")
    network = OpenVinoNetwork.of(int8._read(model.int8.graph.file(), convolutions))
    model._int8_encoders["cpu"] = HostEncoder(network, model.size_px, True)
    return model, PredictOptions(device="cpu")


def answered(model, predict_options, paths):
    answers = model.predict(paths, device=predict_options.device, all_views=predict_options.all_views)
    scores = np.array([answer.score for answer in answers], np.float32)
    rejected = {
        rate: model.threshold(
            PredictOptions(rate, device=predict_options.device, all_views=predict_options.all_views)
        ).rejects(scores)
        for rate in RATES
    }
    return np.array([answer.label for answer in answers]), scores, rejected


def main():
    share_features()
    test = read_labelled(CSIRO / "ocean-test.csv")
    paths, known = [e.path for e in test], np.array([e.label != "unknown" for e in test])
    found = {"floating point": answered(seaglint.load(WORK / "ocean"), PredictOptions(all_views=True), paths)}
    found["int8 as convolutions"] = answered(*in_int8(True), paths)
    found["int8 as matrix products"] = answered(*in_int8(False), paths)
    found["simulated bf16"] = answered(*in_simulated_bf16(), paths)
    exact_labels, exact_scores, _ = found["floating point"]
    ways = {
        way: {
            "same_label": (labels == exact_labels).sum(),
            "score_shift_mean_and_deviation": [f((scores - exact_scores)[known]) for f in (np.mean, np.std)],
            "known_rejected": {f"{rate:.0%}": rejected[rate][known].sum() for rate in RATES},
        }
        for way, (labels, scores, rejected) in found.items()
    }
    record("precision", {"chips": len(paths), "known": known.sum(), **ways})


if __name__ == "__main__":
    main()
